// Limits on the network that a file may declare, far above any real detector; see docs/limits.md.
// Exceeding one throws an InputError before memory is allocated. The caller adds the file's path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/graph/graph.h"

namespace dnv2::graph {

inline constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{1} << 31;
// The most bytes of text in a model file: its JSON, its names and its spec.
inline constexpr std::size_t kMaxTextBytes = std::size_t{1} << 24;
inline constexpr std::int64_t kMaxWeights = std::int64_t{1} << 28;
inline constexpr int kMaxLayers = 10'000;
inline constexpr std::size_t kMaxLayerInputs = 64;
inline constexpr std::size_t kMaxNameBytes = 256;
inline constexpr int kMaxExtent = 16'384;  // the largest image side or number of channels
inline constexpr int kMaxWindow = 64;      // the largest kernel or pool size, stride or padding
// The most values in one layer's output for one image.
inline constexpr std::int64_t kMaxLayerOutput = std::int64_t{1} << 31;

// Limits the number of weights that a file may declare by the file's size. No format stores a
// weight in less than a byte, so a small file cannot make the reader allocate much memory.
class WeightAllowance {
 public:
  explicit WeightAllowance(std::uintmax_t file_bytes);

  std::int64_t limit() const { return limit_; }

  // Counts more weights, and throws past the limit. `count` is a double so that it cannot overflow.
  void spend(double count, std::string_view spender);

 private:
  std::uintmax_t file_bytes_;
  std::int64_t limit_;
  double spent_ = 0;
};

// Returns the ids of the layers in `names`, which the layer `reader` lists as its inputs.
std::vector<LayerId> find_inputs(const Graph& graph, std::string_view reader,
                                 const std::vector<std::string>& names);

// Calls Graph::add() for a layer that comes from a file, checking it against the limits.
LayerId add_within_limits(Graph& graph, const std::string& name, const LayerKind& kind,
                          const std::vector<LayerId>& inputs, WeightAllowance& allowance);

}  // namespace dnv2::graph
