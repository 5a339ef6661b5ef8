#include "commands/prune/slice.h"

#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <variant>

namespace dnv2::prune {
namespace {

constexpr int kKernelInputAxis = 2;

void keep_along(graph::Weight& weight, int axis, std::span<const int> indices) {
  const std::size_t run = std::accumulate(weight.shape.begin() + axis + 1, weight.shape.end(),
                                          std::size_t{1}, std::multiplies());
  const std::size_t block = run * weight.shape[axis];
  std::vector<float> values;
  for (std::size_t start = 0; start < weight.values.size(); start += block) {
    for (const int index : indices) {
      const auto kept = std::span(weight.values).subspan(start + index * run, run);
      values.insert(values.end(), kept.begin(), kept.end());
    }
  }
  weight.shape[axis] = static_cast<int>(indices.size());
  weight.values = std::move(values);
}

graph::Layer sliced_layer(graph::Layer layer, std::span<const int> outputs,
                          const KeptChannels& kept) {
  layer.shape.channels = static_cast<int>(outputs.size());
  if (auto* conv = std::get_if<graph::Conv>(&layer.kind)) conv->filters = layer.shape.channels;
  for (graph::Weight& weight : layer.weights) {
    if (weight.role == graph::WeightRole::kRange) continue;
    if (weight.role == graph::WeightRole::kKernel) {
      keep_along(weight, kKernelInputAxis, kept[layer.inputs.front()]);
      if (std::get<graph::Conv>(layer.kind).depthwise) continue;
    }
    keep_along(weight, static_cast<int>(weight.shape.size()) - 1, outputs);
  }
  return layer;
}

}  // namespace

graph::Graph slice(const graph::Graph& graph, const KeptChannels& kept) {
  graph::Graph sliced(graph.name());
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    graph::Layer layer = sliced_layer(graph[id], kept[id], kept);
    sliced.add(layer.name, layer.kind, layer.inputs);  // add() checks the pruned inputs' shapes
    sliced[id] = std::move(layer);
  }
  return sliced;
}

}  // namespace dnv2::prune
