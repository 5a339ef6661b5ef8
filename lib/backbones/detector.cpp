#include "backbones/detector.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>
#include <variant>

#include "backbones/builder.h"
#include "backbones/resnet.h"
#include "base/error.h"

namespace dnv2::backbones {
namespace {

struct Backbone {
  std::string_view arch;
  graph::Graph (*build)(const Request&);
  // The number that `freeze_blocks` knows a convolution by, if any.
  std::optional<int> (*block_of)(std::string_view layer);
};

constexpr std::array kBackbones = {
    Backbone{"resnet", build_resnet, resnet_block_of},
};

const Backbone& find_backbone(std::string_view arch) {
  const auto* found = std::ranges::find(kBackbones, arch, &Backbone::arch);
  if (found == kBackbones.end()) {
    throw InputError("arch: there is no backbone \"{}\"; use one of: {}", arch,
                     fmt::join(kBackbones | std::views::transform(&Backbone::arch), ", "));
  }
  return *found;
}

bool is_in_frozen_block(const graph::Layer& layer, const spec::Model& model) {
  return std::ranges::any_of(model.freeze_blocks, [&](int block) {
    return find_backbone(model.arch).block_of(layer.name) == block;
  });
}

}  // namespace

graph::Graph build_detector(const spec::Model& model, graph::FeatureShape input, int classes,
                            std::uint64_t seed) {
  graph::Graph graph = find_backbone(model.arch).build({model, input, classes, seed});
  freeze(graph, model);
  return graph;
}

graph::Graph with_both_heads(graph::Graph graph, int classes, std::uint64_t seed,
                             const spec::Model& model) {
  graph::LayerId features = graph.size() - 1;
  for (const std::string_view name : {graph::kCoverageHead, graph::kBoxHead}) {
    if (const auto head = graph.find(name)) features = graph[*head].inputs.at(0);
  }
  return Builder(std::move(graph), {.model = model, .classes = classes, .seed = seed})
      .finish(features);
}

void freeze(graph::Graph& graph, const spec::Model& model) {
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    graph::Layer& layer = graph[id];
    if (auto* norm = std::get_if<graph::BatchNorm>(&layer.kind)) {
      norm->frozen |= model.freeze_bn;
    } else if (!layer.weights.empty() && is_in_frozen_block(layer, model)) {
      layer.trainable = false;
    }
  }
}

}  // namespace dnv2::backbones
