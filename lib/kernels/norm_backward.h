// The gradients of norm, residual and activation: one pass for the sums, and one for the input.
#pragma once

#include "kernels/norm_forward.h"

namespace dnv2::kernels {

// The gradient g just before the activation, which is the residual's gradient too.
// Without a residual, recomputing the output is cheaper than reading it.
template <typename T>
DNV2_HOST_DEVICE inline Lanes gradient_before_activation(const device::NormBackward& op,
                                                         const NormCoefficients& coefficients,
                                                         const Lanes& input, std::size_t at,
                                                         int group) {
  Lanes gradient = load<T>(op.output_gradient.data, at);
  if (op.second_output_gradient.present()) {
    gradient = gradient + load<T>(op.second_output_gradient.data, at);
  }
  const Activation activation = op.norm.activation;
  if (activation == Activation::kLinear) return gradient;
  if (activation == Activation::kSwish) {
    return swish_backward(coefficients.normalized(input, group), gradient);
  }
  const Lanes output = op.output.present()
                           ? load<T>(op.output.data, at)
                           : activate(activation, coefficients.normalized(input, group));
  return activate_backward(activation, output, gradient);
}

// Σg and Σg·(x − center). Also writes the residual's gradient.
template <typename T, int kRows>
struct NormGradientSumsKernel {
  device::NormBackward op;
  NormCoefficients coefficients;
  Partials sums;

  DNV2_HOST_DEVICE void operator()(int partial, int group) const {
    const device::Shape& shape = op.input.shape;
    const RowRange pixels(partial, kRows, shape.pixels());
    Lanes sum{};
    Lanes products{};
    for (int pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      const std::size_t at = group_at(shape, pixel, group);
      const Lanes input = load<T>(op.input.data, at);
      const Lanes gradient = gradient_before_activation<T>(op, coefficients, input, at, group);
      if (op.residual_gradient.present()) store<T>(op.residual_gradient.data, at, gradient);
      sum = sum + gradient;
      products = products + gradient * coefficients.centered(input, group);
    }

    double* plain = &sums.at(partial, group * kLanes);
    double* weighted = plain + shape.channels;
    for (int i = 0; i < kLanes; ++i) {
      plain[i] = sum.lane[i];
      weighted[i] = products.lane[i];
    }
  }
};

// What the batch's own statistics take from each gradient: level + slope · (x − center).
struct BatchCorrection {
  float* level;
  float* slope;

  static constexpr std::size_t bytes(int channels) { return 2 * sizeof(float) * channels; }
};

struct NormParameterGradientsKernel {
  device::NormBackward op;
  NormCoefficients coefficients;
  Partials sums;
  BatchCorrection correction;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int channel) const {
    const double inverse_deviation = coefficients.inverse_deviation[channel];
    const double beta_gradient = sums.total(channel);
    const double gamma_gradient = sums.total(op.input.shape.channels + channel) * inverse_deviation;
    if (op.beta_gradient) op.beta_gradient[channel] = static_cast<float>(beta_gradient);
    if (op.gamma_gradient) op.gamma_gradient[channel] = static_cast<float>(gamma_gradient);

    if (op.norm.statistics == device::Statistics::kBatch) {
      const double count = op.input.shape.pixels();
      correction.level[channel] = static_cast<float>(beta_gradient / count);
      correction.slope[channel] = static_cast<float>(gamma_gradient * inverse_deviation / count);
      if (op.bias_gradient) op.bias_gradient[channel] = 0;
    } else {
      correction.level[channel] = 0;
      correction.slope[channel] = 0;
      const double bias_gradient = beta_gradient * coefficients.scale[channel];
      if (op.bias_gradient) op.bias_gradient[channel] = static_cast<float>(bias_gradient);
    }
  }
};

template <typename T>
struct NormInputGradientKernel {
  device::NormBackward op;
  NormCoefficients coefficients;
  BatchCorrection correction;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const std::size_t at = group_at(op.input.shape, pixel, group);
    const Lanes input = load<T>(op.input.data, at);
    const Lanes gradient = op.residual_gradient.present()
                               ? load<T>(op.residual_gradient.data, at)
                               : gradient_before_activation<T>(op, coefficients, input, at, group);
    const Lanes taken = load<float>(correction.level, group) +
                        load<float>(correction.slope, group) * coefficients.centered(input, group);
    store<T>(op.input_gradient.data, at,
             load<float>(coefficients.scale, group) * (gradient - taken));
  }
};

template <typename Launcher>
std::size_t scratch_bytes(const device::NormBackward& op) {
  const Partials sums = channel_sums<Launcher>(op.input.shape, nullptr);
  return BatchCorrection::bytes(op.input.shape.channels) + Partials::bytes(sums.rows, sums.columns);
}

template <typename Launcher>
void run(const Launcher& launch, const device::NormBackward& op, std::byte* scratch) {
  with_element_type<Launcher>(op.input.type, [&]<typename T>(std::type_identity<T>) {
    const device::Shape& shape = op.input.shape;
    const NormCoefficients coefficients(op.norm, shape.channels);
    auto* levels = reinterpret_cast<float*>(scratch);
    const BatchCorrection correction{levels, levels + shape.channels};
    const Partials sums =
        channel_sums<Launcher>(shape, scratch + BatchCorrection::bytes(shape.channels));

    launch(Grid{sums.rows, shape.channels / kLanes},
           NormGradientSumsKernel<T, Launcher::kRowsPerPartial>{op, coefficients, sums});
    launch(Grid{1, shape.channels},
           NormParameterGradientsKernel{op, coefficients, fold(launch, sums), correction});
    if (op.input_gradient.present()) {
      launch(group_grid(shape), NormInputGradientKernel<T>{op, coefficients, correction});
    }
  });
}

}  // namespace dnv2::kernels
