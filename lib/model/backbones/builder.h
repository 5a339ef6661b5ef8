// The vocabulary in which each backbone is written.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/random.h"
#include "model/backbones/catalog.h"
#include "model/graph/graph.h"

namespace dnv2::backbones {

using graph::LayerId;

// A convolution with a bias and TAO's "same" padding.
constexpr graph::Conv same_conv(int size, int stride, int filters) {
  return {.filters = filters, .window = {size, stride, size / 2}};
}

// These two have no bias.
constexpr graph::Conv bare_conv(Window window, int filters) {
  return {.filters = filters, .window = window, .has_bias = false};
}
constexpr graph::Conv depthwise_conv(Window window) {
  return {.window = window, .has_bias = false, .depthwise = true};
}

// How TAO starts the names of a block's layers: "block_3a_" for the first block of stage 3.
// After "z" comes "aa".
std::string block_prefix(int stage, int block);

// 3 for ("block_", "block_3a_conv_1").
std::optional<int> number_after(std::string_view prefix, std::string_view layer);

// What the layers of one backbone have in common.
struct Style {
  Activation activation = Activation::kRelu;
  float momentum = graph::BatchNorm{}.momentum;
  bool has_he_kernels = false;  // or else Glorot's
};

// The names of a convolution, its batch norm and their activation.
struct UnitNames {
  std::string conv;
  std::string norm;
  std::string activation;
};

// Each method appends a layer that reads `from`, and returns it.
class Builder {
 public:
  static constexpr LayerId kInput = 0;

  Builder(std::string_view backbone_name, Request request, Style style = {});
  // To go on with a graph that exists.
  Builder(graph::Graph graph, Request request)
      : request_(std::move(request)), graph_(std::move(graph)) {}

  LayerId conv(std::string name, LayerId from, const graph::Conv& conv);
  // Without `use_batch_norm` this adds nothing and returns `from`.
  LayerId batch_norm(std::string name, LayerId from);
  LayerId activate(std::string name, LayerId from);
  // The three above, in a row.
  LayerId unit(UnitNames names, LayerId from, const graph::Conv& kind);
  LayerId max_pool(std::string name, LayerId from, int size, int stride);
  // Any layer without weights.
  LayerId layer(std::string name, const graph::LayerKind& kind, std::vector<LayerId> from);

  const graph::FeatureShape& shape_of(LayerId id) const { return graph_[id].shape; }

  // Keras's names for layers that were given none: "add_1", then "add_2".
  std::string numbered(const std::string& stem);

  // Puts the heads that are missing on `features`, or where the spec says, and hands over the
  // layers that they need. Call it last.
  graph::Graph finish(LayerId features);

 private:
  // `expected` is its bias, if the design asks for heads that expect background.
  void head(std::string_view name, LayerId from, const graph::Conv& kind);
  Random random_of(LayerId id) const;

  Request request_;
  Style style_;
  graph::Graph graph_;
  std::map<std::string, int> last_numbers_;
};

}  // namespace dnv2::backbones
