#include "model/pretrained/identity.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <variant>
#include <vector>

namespace dnv2::pretrained {
namespace {

using graph::WeightRole;

struct Moments {
  double mean = 0;
  double variance = 0;
};

// Returns the mean and variance of max(x, 0) for a normally distributed x.
Moments rectified(Moments x) {
  if (x.variance <= 0) return {std::max(x.mean, 0.0), 0};
  const double deviation = std::sqrt(x.variance);
  const double z = x.mean / deviation;
  const double positive = std::erfc(-z / std::numbers::sqrt2) / 2;
  const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  const double mean = x.mean * positive + deviation * density;
  const double square = (x.mean * x.mean + x.variance) * positive + x.mean * deviation * density;
  return {mean, std::max(square - mean * mean, 0.0)};
}

std::vector<Moments> moments_after_norm(const graph::Layer& layer, float epsilon) {
  std::vector<Moments> channels;
  for (int c = 0; c < layer.shape.channels; ++c) {
    const double gamma = layer.find(WeightRole::kGamma)->values[c];
    const double variance = layer.find(WeightRole::kMovingVariance)->values[c];
    channels.push_back({layer.find(WeightRole::kBeta)->values[c],
                        gamma * gamma * variance / (variance + epsilon)});
  }
  return channels;
}

// Estimates the mean and variance of each channel of a layer's output, assuming independent normal
// values. Returns nothing if they cannot be traced back to a batch norm, as after a convolution.
std::vector<Moments> estimate_moments(const graph::Graph& graph, graph::LayerId id) {
  const graph::Layer& layer = graph[id];
  if (const auto* norm = std::get_if<graph::BatchNorm>(&layer.kind);
      norm && !lacks_statistics(layer)) {
    return moments_after_norm(layer, norm->epsilon);
  }
  if (!layer.is<graph::Activate>() && !layer.is<graph::Add>() && !layer.is<graph::Pool>()) {
    return {};
  }

  std::vector<Moments> channels = estimate_moments(graph, layer.inputs[0]);
  if (layer.kind == graph::LayerKind{graph::Activate{Activation::kRelu}}) {
    std::ranges::transform(channels, channels.begin(), rectified);
  } else if (layer.is<graph::Add>()) {
    const std::vector<Moments> other = estimate_moments(graph, layer.inputs[1]);
    if (other.empty()) return {};
    for (std::size_t c = 0; c < channels.size(); ++c) {
      channels[c] = {channels[c].mean + other[c].mean, channels[c].variance + other[c].variance};
    }
  }
  return channels;
}

}  // namespace

bool can_be_identity(const graph::Layer& layer) {
  const graph::Weight* kernel = layer.find(WeightRole::kKernel);
  const int channels = layer.shape.channels;
  return kernel != nullptr && kernel->shape == std::vector{1, 1, channels, channels};
}

void make_identity_conv(graph::Layer& layer) {
  for (graph::Weight& weight : layer.weights) std::ranges::fill(weight.values, 0.0F);
  const std::size_t channels = layer.shape.channels;
  for (std::size_t c = 0; c < channels; ++c) layer.weights[0].values[c * channels + c] = 1;
}

void make_identity_norm(graph::Graph& graph, graph::LayerId norm, graph::LayerId same_values_as) {
  graph::Layer& layer = graph[norm];
  const auto& settings = std::get<graph::BatchNorm>(layer.kind);
  std::vector<float>& gamma = layer.weights[0].values;
  std::vector<float>& beta = layer.weights[1].values;
  std::vector<float>& mean = layer.weights[2].values;
  std::vector<float>& variance = layer.weights[3].values;

  const std::vector<Moments> estimate = estimate_moments(graph, same_values_as);
  for (int c = 0; c < layer.shape.channels; ++c) {
    mean[c] = estimate.empty() ? 0 : static_cast<float>(estimate[c].mean);
    variance[c] =
        estimate.empty() ? 1 - settings.epsilon : static_cast<float>(estimate[c].variance);
    beta[c] = mean[c];
    gamma[c] = std::sqrt(variance[c] + settings.epsilon);
  }
}

bool lacks_statistics(const graph::Layer& layer) {
  const auto* norm = std::get_if<graph::BatchNorm>(&layer.kind);
  if (norm == nullptr) return false;
  const auto is_all = [&](WeightRole role, float value) {
    return std::ranges::count(layer.find(role)->values, value) == layer.shape.channels;
  };
  return is_all(WeightRole::kMovingMean, 0) &&
         is_all(WeightRole::kMovingVariance, 1 - norm->epsilon);
}

void pin_norms_without_statistics(graph::Graph& graph) {
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    if (lacks_statistics(graph[id])) std::get<graph::BatchNorm>(graph[id].kind).frozen = true;
  }
}

}  // namespace dnv2::pretrained
