#include "model/backbones/detector_graph.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>
#include <variant>

#include "base/error.h"
#include "model/backbones/builder.h"
#include "model/backbones/pyramid.h"

namespace dnv2::backbones {
namespace {

const Backbone& backbone_of(const Design& design) {
  if (const Backbone* backbone = find_backbone(design.arch)) return *backbone;
  throw InputError("arch: there is no backbone {:?}; use one of: {}", design.arch,
                   fmt::join(catalog() | std::views::transform(&Backbone::arch), ", "));
}

bool is_in_frozen_block(const graph::Layer& layer, const Design& design) {
  return std::ranges::any_of(design.freeze_blocks, [&](int block) {
    return backbone_of(design).block_of(layer.name) == block;
  });
}

}  // namespace

graph::Graph build_detector(const Design& design, graph::FeatureShape input, int classes,
                            std::uint64_t seed) {
  const Backbone& backbone = backbone_of(design);
  if (!backbone.depths.empty() && std::ranges::count(backbone.depths, design.num_layers) == 0) {
    throw InputError("num_layers: {} has no depth {}; use one of: {}", design.arch,
                     design.num_layers, fmt::join(backbone.depths, ", "));
  }
  Request request{design, input, classes, seed};
  request.design.use_batch_norm = backbone.has_batch_norms(design.use_batch_norm);
  request.design.feature_pyramid |= backbone.always_has_pyramid;
  graph::Graph graph = backbone.build(request);
  freeze(graph, design);
  return graph;
}

graph::Graph with_both_heads(graph::Graph graph, int classes, std::uint64_t seed,
                             const Design& design) {
  graph::LayerId last = graph.size() - 1;
  for (const std::string_view name : {graph::kCoverageHead, graph::kBoxHead}) {
    if (const auto head = graph.find(name)) last = graph[*head].inputs.at(0);
  }
  const HeadFeatures features = find_towers(graph).value_or(HeadFeatures{last, last});
  return Builder(std::move(graph), {.design = design, .classes = classes, .seed = seed})
      .finish_with_heads(features);
}

void freeze(graph::Graph& graph, const Design& design) {
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    graph::Layer& layer = graph[id];
    if (auto* norm = std::get_if<graph::BatchNorm>(&layer.kind)) {
      norm->frozen |= design.freeze_bn;
    } else if (!layer.weights.empty() && is_in_frozen_block(layer, design)) {
      layer.trainable = false;
    }
  }
}

}  // namespace dnv2::backbones
