#include "compute/conformance/reference_norm.h"

#include <algorithm>
#include <cmath>

namespace dnv2::conformance {
namespace {

using device::Statistics;

double value_or(const Values& values, std::size_t index, double absent) {
  return values.present() ? values.data[index] : absent;
}

double derivative(Activation activation, double sum, double output) {
  if (activation == Activation::kSwish) return output + (1 - output) / (1 + std::exp(-sum));
  if (activation == Activation::kLeakyRelu) return output > 0 ? 1 : 0.1;
  if (activation == Activation::kLinear) return 1;
  if (activation == Activation::kRelu) return output > 0 ? 1 : 0;
  if (activation == Activation::kRelu6) return output > 0 && output < 6 ? 1 : 0;
  return output * (1 - output);
}

// Calls action(index) for each element of one channel.
void for_channel(const device::Shape& shape, int channel, const auto& action) {
  for (std::size_t i = channel; i < shape.elements(); i += shape.channels) action(i);
}

}  // namespace

double activate(Activation activation, double sum) {
  if (activation == Activation::kLinear) return sum;
  if (activation == Activation::kRelu6) return std::clamp(sum, 0.0, 6.0);
  if (activation == Activation::kLeakyRelu) return std::max(sum, 0.1 * sum);
  if (activation == Activation::kSwish) return sum / (1 + std::exp(-sum));
  return activation == Activation::kRelu ? std::max(sum, 0.0) : 1 / (1 + std::exp(-sum));
}

NormOutputs norm_forward(const NormInputs& in) {
  const device::Shape shape = in.input.shape;
  const Values per_element(shape);
  const Values per_channel(vector_shape(shape.channels));
  NormOutputs out{per_channel, per_element, per_element, per_element, per_channel, per_channel};
  const double count = shape.pixels();

  for (int c = 0; c < shape.channels; ++c) {
    const auto biased = [&](std::size_t i) { return in.input.data[i] + value_or(in.bias, c, 0); };
    double mean = value_or(in.moving_mean, c, 0);
    double variance = value_or(in.moving_variance, c, 0);
    if (in.statistics == Statistics::kBatch) {
      double total = 0;
      for_channel(shape, c, [&](std::size_t i) { total += biased(i); });
      double squares = 0;
      for_channel(shape, c,
                  [&](std::size_t i) { squares += std::pow(biased(i) - total / count, 2); });
      out.staged_mean.data[c] = std::lerp(total / count, mean, in.momentum);
      out.staged_variance.data[c] =
          std::lerp(squares / std::max(count - 1, 1.0), variance, in.momentum);
      mean = total / count;
      variance = squares / count;
    }
    const double deviation =
        in.statistics == Statistics::kNone ? 1 : std::sqrt(variance + in.epsilon);
    const double gamma = value_or(in.gamma, c, 1);
    out.slope.data[c] = gamma / deviation;
    for_channel(shape, c, [&](std::size_t i) {
      out.normalized.data[i] = (biased(i) - mean) / deviation;
      out.sum.data[i] =
          gamma * out.normalized.data[i] + value_or(in.beta, c, 0) + value_or(in.residual, i, 0);
      out.output.data[i] = activate(in.activation, out.sum.data[i]);
    });
  }
  return out;
}

NormGradients norm_backward(const NormInputs& in, const NormOutputs& out,
                            const Values& output_gradient) {
  const device::Shape shape = in.input.shape;
  const Values per_channel(vector_shape(shape.channels));
  NormGradients gradients{Values(shape), Values(shape), per_channel, per_channel, per_channel};
  std::vector<double>& of_sum = gradients.residual.data;

  for (int c = 0; c < shape.channels; ++c) {
    double& of_gamma = gradients.gamma.data[c];
    double& of_beta = gradients.beta.data[c];
    for_channel(shape, c, [&](std::size_t i) {
      of_sum[i] =
          output_gradient.data[i] * derivative(in.activation, out.sum.data[i], out.output.data[i]);
      of_gamma += of_sum[i] * out.normalized.data[i];
      of_beta += of_sum[i];
    });
    const bool from_batch = in.statistics == Statistics::kBatch;
    for_channel(shape, c, [&](std::size_t i) {
      const double through_statistics =
          from_batch ? (of_beta + out.normalized.data[i] * of_gamma) / shape.pixels() : 0;
      gradients.input.data[i] = out.slope.data[c] * (of_sum[i] - through_statistics);
    });
    gradients.bias.data[c] = from_batch ? 0 : out.slope.data[c] * of_beta;
  }
  return gradients;
}

}  // namespace dnv2::conformance
