#include "model/graph/quantize.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

namespace dnv2::graph {
namespace {

constexpr const char* kQuantizerSuffix = "_qdq";

bool is_rectifier(Activation activation) {
  return activation == Activation::kRelu || activation == Activation::kRelu6 ||
         activation == Activation::kLeakyRelu;
}

LayerId add_quantizer(Graph& graph, LayerId input) {
  return graph.add(graph[input].name + kQuantizerSuffix, Quantize{}, {input});
}

// Returns whether an INT8 engine fuses a layer with its only reader, so that no tensor is stored
// between them. Engines fuse a convolution, its batch norm and their ReLU.
bool is_fused_with_reader(const Graph& graph, const Layer& layer,
                          const std::vector<LayerId>& readers) {
  if (readers.size() != 1) return false;
  const Layer& reader = graph[readers[0]];
  if (layer.is<Upsample>()) return reader.is<Crop>();  // neither changes a value
  if (layer.is<Conv>()) return reader.is<BatchNorm>();
  const auto* activate = std::get_if<Activate>(&reader.kind);
  return layer.is<BatchNorm>() && graph[layer.inputs[0]].is<Conv>() && activate != nullptr &&
         is_rectifier(activate->activation);
}

// Moves a convolution's activation into a separate layer, and returns the Quantize layer after it.
LayerId split_off_activation(Graph& graph, LayerId conv) {
  const std::string name = graph[conv].name + "_act";
  const Activation activation =
      std::exchange(std::get<Conv>(graph[conv].kind).activation, Activation::kLinear);
  return add_quantizer(graph,
                       is_rectifier(activation)
                           ? graph.add(name, Activate{Activation::kRelu6}, {conv})
                           : graph.add(name, Activate{activation}, {add_quantizer(graph, conv)}));
}

}  // namespace

bool is_quantized(const Graph& graph) {
  return std::ranges::any_of(graph.layers(), &Layer::is<Quantize>);
}

Graph for_quantized_training(const Graph& graph) {
  const auto readers = find_readers(graph);
  return rebuild(graph, [&](Graph& result, LayerId id, const std::vector<LayerId>& inputs) {
    const LayerId copy = result.add_copy(graph[id], inputs);
    if (graph[id].is_head()) return copy;
    if (auto* conv = std::get_if<Conv>(&result[copy].kind)) {
      conv->quantized = true;
      if (conv->activation != Activation::kLinear) return split_off_activation(result, copy);
    }
    if (auto* activate = std::get_if<Activate>(&result[copy].kind)) {
      if (is_rectifier(activate->activation)) activate->activation = Activation::kRelu6;
    }
    return is_fused_with_reader(graph, graph[id], readers[id]) ? copy : add_quantizer(result, copy);
  });
}

Graph with_quantizers(const Graph& graph, const Ranges& ranges) {
  return rebuild(graph, [&](Graph& result, LayerId id, const std::vector<LayerId>& inputs) {
    const LayerId copy = result.add_copy(graph[id], inputs);
    const auto range = ranges.find(graph[id].name);
    if (range == ranges.end()) return copy;
    const LayerId quantizer = add_quantizer(result, copy);
    result[quantizer].weights[0].values = {range->second};
    return quantizer;
  });
}

Graph without_quantization(const Graph& graph) {
  return rebuild(graph, [&](Graph& result, LayerId id, const std::vector<LayerId>& inputs) {
    if (graph[id].is<Quantize>()) return inputs[0];
    const LayerId copy = result.add_copy(graph[id], inputs);
    if (auto* conv = std::get_if<Conv>(&result[copy].kind)) conv->quantized = false;
    return copy;
  });
}

Ranges ranges_of(const Graph& graph) {
  Ranges ranges;
  for (const Layer& layer : graph.layers()) {
    if (!layer.is<Quantize>()) continue;
    float& range = ranges[graph[layer.inputs[0]].name];
    range = std::max(range, layer.weights[0].values[0]);
  }
  return ranges;
}

}  // namespace dnv2::graph
