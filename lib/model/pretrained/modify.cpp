#include "model/pretrained/modify.h"

#include <algorithm>
#include <array>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"

namespace dnv2::pretrained {
namespace {

using model_io::StoredTensor;

bool is_head_for(const graph::Layer& head, int classes) {
  const auto* conv = std::get_if<graph::Conv>(&head.kind);
  if (conv == nullptr) return false;
  if (head.name == graph::kBoxHead) {
    return conv->filters == 4 * classes && conv->activation == Activation::kLinear;
  }
  return conv->filters == classes && conv->activation == Activation::kSigmoid;
}

}  // namespace

StoredTensor for_image_channels(StoredTensor kernel, int channels) {
  if (kernel.shape.size() != 4 || kernel.shape[2] != (channels == 1 ? 3 : 1)) return kernel;
  constexpr std::array kLuma = {0.299F, 0.587F, 0.114F};
  const std::size_t taps = std::size_t{1} * kernel.shape[0] * kernel.shape[1];
  const std::size_t filters = kernel.shape[3];
  StoredTensor adapted{kernel.shape, std::vector<float>(taps * channels * filters)};
  adapted.shape[2] = channels;
  for (std::size_t i = 0; i < taps * 3 * filters; ++i) {
    const std::size_t grey = i / (3 * filters) * filters + i % filters;
    if (channels == 1) {
      adapted.values[grey] += kernel.values[i];
    } else {
      adapted.values[i] = kernel.values[grey] * kLuma.at(i / filters % 3);
    }
  }
  return adapted;
}

graph::Graph adapt_to_spec(const graph::Graph& graph, int channels, int classes) {
  graph::Graph result(graph.name());
  result.add(graph[0].name, graph::Input{{channels, graph.input_shape().size}});
  for (graph::LayerId id = 1; id < graph.size(); ++id) {
    const graph::Layer& layer = graph[id];
    if (layer.is_head() && !is_head_for(layer, classes)) continue;
    std::vector<graph::LayerId> inputs;
    for (const graph::LayerId input : layer.inputs) {
      const auto kept = result.find(graph[input].name);
      if (!kept) throw InputError("layer {} reads a head, which must end the network", layer.name);
      inputs.push_back(*kept);
    }
    graph::Layer& copy = result[result.add(layer.name, layer.kind, inputs)];
    copy.trainable = layer.trainable;
    const std::vector<graph::Weight> blank = std::exchange(copy.weights, layer.weights);
    if (is_image(result, inputs.front()) && layer.is<graph::Conv>()) {
      graph::Weight& kernel = copy.weights.front();
      auto [shape, values] = for_image_channels({kernel.shape, kernel.values}, channels);
      kernel = {kernel.role, std::move(shape), std::move(values)};
    }
    if (!std::ranges::equal(blank, copy.weights, {}, &graph::Weight::shape,
                            &graph::Weight::shape)) {
      throw InputError("layer {} cannot be made to take images of {} channels", layer.name,
                       channels);
    }
  }
  return result;
}

}  // namespace dnv2::pretrained
