// Where a graph's weights lie in the flat buffers of a device.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "compute/device/backend.h"
#include "model/graph/graph.h"

namespace dnv2::runtime {

// The channels of a layer's output on the device.
int padded_channels(const device::Backend& backend, const graph::Graph& graph, graph::LayerId id);

// Learnt weights share one buffer, and so do moving statistics.
enum class WeightSet { kLearnt, kStatistics };

struct WeightSlot {
  std::size_t offset = 0;
  device::Shape shape;  // padded; a vector is {1, 1, 1, channels}
};

// Weights lie in the order of their layers, padded with zeros. Kernels are turned from the graph's
// [row][column][input][filter] to the device's [filter][row][column][input].
// The ranges of Quantize layers come last, side by side.
class WeightLayout {
 public:
  WeightLayout(const device::Backend& backend, const graph::Graph& graph, WeightSet set);

  std::size_t size() const { return size_; }
  int range_count() const { return range_count_; }
  const WeightSlot& slot(graph::LayerId id, graph::WeightRole role) const {
    return slots_.at({id, role});
  }

  // The graph must be the constructor's, or differ from it only in values.
  std::vector<float> pack(const graph::Graph& graph) const;
  void unpack(std::span<const float> flat, graph::Graph& graph) const;

  // Which groups of a buffer the optimiser changes and regularises.
  std::vector<device::WeightGroup> groups(const graph::Graph& graph) const;

 private:
  std::map<std::pair<graph::LayerId, graph::WeightRole>, WeightSlot> slots_;
  std::size_t size_ = 0;
  int range_count_ = 0;
};

}  // namespace dnv2::runtime
