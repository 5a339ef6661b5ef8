#include "model/graph/fold.h"

#include <cmath>
#include <utility>
#include <variant>
#include <vector>

namespace dnv2::graph {
namespace {

bool is_linear_conv(const Layer& layer) {
  const auto* conv = std::get_if<Conv>(&layer.kind);
  return conv != nullptr && conv->activation == Activation::kLinear;
}

void fold_batch_norm(Layer& conv, const Layer& norm) {
  const double epsilon = std::get<BatchNorm>(norm.kind).epsilon;
  std::vector<double> scale(norm.shape.channels);
  std::vector<double> shift(norm.shape.channels);
  for (int channel = 0; channel < norm.shape.channels; ++channel) {
    const auto value = [&](WeightRole role) -> double { return norm.find(role)->values[channel]; };
    scale[channel] =
        value(WeightRole::kGamma) / std::sqrt(value(WeightRole::kMovingVariance) + epsilon);
    shift[channel] = value(WeightRole::kBeta) - scale[channel] * value(WeightRole::kMovingMean);
  }
  rescale_filters(conv, scale, shift);
}

}  // namespace

Graph fold_for_inference(const Graph& graph) {
  const auto readers = find_readers(graph);
  return rebuild(graph, [&](Graph& folded, LayerId id, const std::vector<LayerId>& inputs) {
    const Layer& layer = graph[id];
    if (layer.is<Drop>() || layer.is<Reshape>()) return inputs[0];
    if (layer.is<BatchNorm>() && readers[layer.inputs[0]].size() == 1 &&
        is_linear_conv(graph[layer.inputs[0]])) {
      fold_batch_norm(folded[inputs[0]], layer);
      return inputs[0];
    }
    return folded.add_copy(layer, inputs);
  });
}

void recode_boxes(Graph& graph, BoxRecoding recoding) {
  if (recoding == BoxRecoding{}) return;
  std::vector<double> shift;
  for (int target = 0; target < graph.class_count(); ++target) {
    shift.insert(shift.end(), {recoding.shift, recoding.shift, -recoding.shift, -recoding.shift});
  }
  rescale_filters(graph[graph.box_head()], std::vector(shift.size(), recoding.factor), shift);
}

void add_bias(Layer& conv) {
  if (std::exchange(std::get<Conv>(conv.kind).has_bias, true)) return;
  const int filters = conv.shape.channels;
  conv.weights.push_back({WeightRole::kBias, {filters}, std::vector<float>(filters)});
}

void rescale_filters(Layer& conv, const std::vector<double>& scale,
                     const std::vector<double>& shift) {
  const int filters = conv.shape.channels;
  add_bias(conv);
  std::vector<float>& kernel = conv.weights[0].values;
  std::vector<float>& bias = conv.weights[1].values;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    kernel[i] = static_cast<float>(scale[i % filters] * kernel[i]);
  }
  for (int filter = 0; filter < filters; ++filter) {
    bias[filter] = static_cast<float>(scale[filter] * bias[filter] + shift[filter]);
  }
}

}  // namespace dnv2::graph
