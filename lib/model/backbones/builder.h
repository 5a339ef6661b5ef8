// Helpers that the backbones use to add their layers to a graph.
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

// Returns a convolution with a bias and TAO's "same" padding.
constexpr graph::Conv same_conv(int size, int stride, int filters) {
  return {.filters = filters, .window = {size, stride, size / 2}};
}

// bare_conv() and depthwise_conv() return convolutions without a bias.
constexpr graph::Conv bare_conv(Window window, int filters) {
  return {.filters = filters, .window = window, .has_bias = false};
}
constexpr graph::Conv depthwise_conv(Window window) {
  return {.window = window, .has_bias = false, .depthwise = true};
}

// Returns TAO's prefix for the layer names of a block: "block_3a_" for block 0 of stage 3. After
// "z" comes "aa".
std::string block_prefix(int stage, int block);

// Returns the number after `prefix` in a layer's name: 3 for ("block_", "block_3a_conv_1").
std::optional<int> number_after(std::string_view prefix, std::string_view layer);

// Settings shared by all the layers of one backbone.
struct Style {
  Activation activation = Activation::kRelu;
  float momentum = graph::BatchNorm{}.momentum;
  float epsilon = graph::BatchNorm{}.epsilon;
  bool has_he_kernels = false;  // He normal initialisation instead of Glorot uniform
};

// The names of a convolution, its batch norm and their activation.
struct UnitNames {
  std::string conv;
  std::string norm;
  std::string activation;
};

// The layers that the two heads read.
struct HeadFeatures {
  LayerId coverage = 0;
  LayerId boxes = 0;
};

// Builds a detector's graph. The layer methods append a layer that reads `from`, and return its id.
class Builder {
 public:
  static constexpr LayerId kInput = 0;

  Builder(std::string_view backbone_name, Request request, Style style = {});
  // Continues an existing graph, to add its missing heads.
  Builder(graph::Graph graph, Request request)
      : request_(std::move(request)), graph_(std::move(graph)) {}

  LayerId conv(std::string name, LayerId from, const graph::Conv& conv);
  // Appends a batch norm, or just returns `from` if the design has no `use_batch_norm`.
  LayerId batch_norm(std::string name, LayerId from);
  LayerId activate(std::string name, LayerId from);
  // Appends a convolution, a batch norm and an activation.
  LayerId unit(UnitNames names, LayerId from, const graph::Conv& kind);
  LayerId max_pool(std::string name, LayerId from, int size, int stride);
  // Appends a layer of any kind that has no weights to initialise.
  LayerId layer(std::string name, const graph::LayerKind& kind, std::vector<LayerId> from);

  const graph::Graph& graph() const { return graph_; }
  const graph::FeatureShape& shape_of(LayerId id) const { return graph_[id].shape; }

  // Returns the next of Keras's automatic layer names for `stem`: "add_1", then "add_2".
  std::string numbered(const std::string& stem);

  // Adds the feature pyramid, if the design has one, and then the heads. Call it last.
  graph::Graph finish(LayerId features);
  // Adds any missing head, on `features` or on the layer that the spec names. Returns the graph
  // without the layers that no head depends on.
  graph::Graph finish_with_heads(HeadFeatures features);

 private:
  // Appends a head, initialised from the design's `head_prior` if there is one.
  void head(std::string_view name, LayerId from, const graph::Conv& kind);
  Random random_of(LayerId id) const;

  Request request_;
  Style style_;
  graph::Graph graph_;
  std::map<std::string, int> last_numbers_;
};

}  // namespace dnv2::backbones
