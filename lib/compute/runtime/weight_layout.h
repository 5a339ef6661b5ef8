// Where a graph's weights lie in the flat buffers of a device.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "compute/device/backend.h"
#include "model/graph/graph.h"

namespace dnv2::runtime {

// Selects one of a network's two flat buffers: learnt weights, or moving statistics and ranges.
enum class WeightSet { kLearnt, kStatistics };

struct WeightSlot {
  std::size_t offset = 0;
  device::Shape shape;  // the weight's shape with channel padding; a vector is {1, 1, 1, channels}
};

// The layout of one flat buffer. Weights are in layer order, padded with zeros. Kernels are
// transposed from the graph's [row][column][input][filter] to [filter][row][column][input]. The
// ranges of Quantize layers come last, contiguously.
class WeightLayout {
 public:
  WeightLayout(const device::Backend& backend, const graph::Graph& graph, WeightSet set);

  std::size_t size() const { return size_; }
  int range_count() const { return range_count_; }
  const WeightSlot& slot(graph::LayerId id, graph::WeightRole role) const {
    return slots_.at({id, role});
  }

  // These convert between a graph and a flat buffer. The graph must match the constructor's shapes.
  std::vector<float> pack(const graph::Graph& graph) const;
  void unpack(std::span<const float> flat, graph::Graph& graph) const;

  // Returns, for each group of weights, whether the optimiser trains, regularises and decays it.
  std::vector<device::WeightGroup> groups(
      const graph::Graph& graph, const std::function<float(const graph::Layer&)>& rate_of) const;

 private:
  std::map<std::pair<graph::LayerId, graph::WeightRole>, WeightSlot> slots_;
  std::size_t size_ = 0;
  int range_count_ = 0;
};

}  // namespace dnv2::runtime
