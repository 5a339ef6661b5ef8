// The vocabulary in which each backbone is written.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/random.h"
#include "graph/graph.h"
#include "spec/experiment.h"

namespace dnv2::backbones {

struct Request {
  spec::Model model;
  graph::FeatureShape input;
  int classes = 0;
  std::uint64_t seed = 0;
};

// A convolution with a bias and TAO's "same" padding.
constexpr graph::Conv same_conv(int size, int stride, int filters) {
  return {.filters = filters, .window = {size, stride, size / 2}};
}

// How TAO starts the names of a block's layers: "block_3a_" for the first block of stage 3.
// After "z" comes "aa".
std::string block_prefix(int stage, int block);

// Each method appends a layer that reads `from`, and returns it.
class Builder {
 public:
  static constexpr graph::LayerId kInput = 0;

  Builder(std::string_view backbone_name, Request request);
  // To go on with a graph that exists.
  Builder(graph::Graph graph, Request request)
      : request_(std::move(request)), graph_(std::move(graph)) {}

  graph::LayerId conv(std::string name, graph::LayerId from, const graph::Conv& conv);
  // Without `use_batch_norm` this adds nothing and returns `from`.
  graph::LayerId batch_norm(std::string name, graph::LayerId from);
  graph::LayerId relu(std::string name, graph::LayerId from);
  graph::LayerId max_pool(std::string name, graph::LayerId from, int size, int stride);
  graph::LayerId add(std::string name, graph::LayerId from, graph::LayerId other);

  // Keras's names for layers that were given none: "add_1", then "add_2".
  std::string numbered(const std::string& stem);

  // Puts the heads that are missing on `features`, or where the spec says, and hands over the
  // layers that they need. Call it last.
  graph::Graph finish(graph::LayerId features);

 private:
  // `expected` is its bias, if the model asks for heads that expect background.
  void head(std::string_view name, graph::LayerId from, const graph::Conv& kind, float expected);
  Random random_of(graph::LayerId id) const;

  Request request_;
  graph::Graph graph_;
  std::map<std::string, int> last_numbers_;
};

}  // namespace dnv2::backbones
