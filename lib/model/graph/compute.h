// Counts the multiply-adds of a network's convolutions, for one image of its input size.
#pragma once

#include <cstdint>
#include <variant>

#include "model/graph/graph.h"

namespace dnv2::graph {

// Returns the multiply-adds of layer `id`, supposing that every layer has `width_of(layer)` output
// channels. The result is 0 for any layer but a convolution.
std::int64_t multiply_adds(const Graph& graph, LayerId id, const auto& width_of) {
  const Layer& layer = graph[id];
  const auto* conv = std::get_if<Conv>(&layer.kind);
  if (conv == nullptr) return 0;
  const std::int64_t taps = std::int64_t{conv->window.size} * conv->window.size;
  const std::int64_t inputs = conv->depthwise ? 1 : width_of(layer.inputs.front());
  return taps * layer.shape.size.area() * inputs * width_of(id);
}

inline std::int64_t multiply_adds(const Graph& graph, LayerId id) {
  return multiply_adds(graph, id, [&](LayerId layer) { return graph[layer].shape.channels; });
}

inline std::int64_t multiply_adds(const Graph& graph) {
  std::int64_t total = 0;
  for (LayerId id = 0; id < graph.size(); ++id) total += multiply_adds(graph, id);
  return total;
}

}  // namespace dnv2::graph
