// The backward pass of batch norm, residual and activation: one pass over the tensors for the sums,
// and one for the input gradients. A shortcut's batch norm shares both passes.
#pragma once

#include "compute/kernels/activation.h"
#include "compute/kernels/channel_sums.h"
#include "compute/kernels/norm_coefficients.h"

namespace dnv2::kernels {

// Returns g, the gradient of the activation's input, which is also the residual's gradient.
template <typename T>
DNV2_HOST_DEVICE inline Lanes gradient_before_activation(const device::NormBackward& op,
                                                         const Lanes& input, std::size_t at,
                                                         int group) {
  Lanes gradient = load<T>(op.output_gradient.data, at);
  if (op.second_output_gradient.present()) {
    gradient = gradient + load<T>(op.second_output_gradient.data, at);
  }
  if (op.activation == Activation::kLinear) return gradient;
  if (op.slope_bits) return apply_slope_bits(op.activation, op.slope_bits[at], gradient);
  const Lanes normalized = coefficients_of(op.main).normalized(input, group);
  if (op.activation == Activation::kSwish) return swish_backward(normalized, gradient);
  return activate_backward(op.activation, activate(op.activation, normalized), gradient);
}

// The term that batch statistics subtract from each gradient: level + slope · (x − center).
struct BatchCorrection {
  float* level;
  float* slope;

  static constexpr std::size_t bytes(int channels) { return 2 * sizeof(float) * channels; }

  BatchCorrection(std::byte* memory, int channels)
      : level(reinterpret_cast<float*>(memory)), slope(level + channels) {}
};

// The batch norm of the main or shortcut branch, with the correction that its input gradient needs.
struct NormBranch {
  device::NormGradients norm;
  BatchCorrection correction;

  // Writes the parameter gradients and the BatchCorrection. With x the batch norm's input and g the
  // gradient of its output, `plain` is Σg and `weighted` is Σg·(x − center).
  DNV2_HOST_DEVICE void write_parameter_gradients(int channel, double plain,
                                                  double weighted) const {
    const auto coefficients = coefficients_of(norm);
    const double inverse_deviation = coefficients.inverse_deviation[channel];
    const double gamma_gradient = weighted * inverse_deviation;
    if (norm.beta_gradient) norm.beta_gradient[channel] = static_cast<float>(plain);
    if (norm.gamma_gradient) norm.gamma_gradient[channel] = static_cast<float>(gamma_gradient);

    if (norm.statistics == device::Statistics::kBatch) {
      const double count = norm.input.shape.pixels();
      correction.level[channel] = static_cast<float>(plain / count);
      correction.slope[channel] = static_cast<float>(gamma_gradient * inverse_deviation / count);
      if (norm.bias_gradient) norm.bias_gradient[channel] = 0;
    } else {
      correction.level[channel] = 0;
      correction.slope[channel] = 0;
      const double bias_gradient = plain * coefficients.scale[channel];
      if (norm.bias_gradient) norm.bias_gradient[channel] = static_cast<float>(bias_gradient);
    }
  }

  template <typename T>
  DNV2_HOST_DEVICE void write_input_gradient(const Lanes& input, const Lanes& gradient,
                                             std::size_t at, int group) const {
    if (!norm.input_gradient.present()) return;
    const auto coefficients = coefficients_of(norm);
    const Lanes taken = load<float>(correction.level, group) +
                        load<float>(correction.slope, group) * coefficients.centered(input, group);
    store<T>(norm.input_gradient.data, at,
             load<float>(coefficients.scale, group) * (gradient - taken));
  }
};

// Sums g and g·(x − center) for each batch norm, where x is its input and g is the gradient of its
// output. Also writes the residual's gradient.
template <typename T, bool kHasShortcut>
struct NormGradientSums {
  static constexpr int kSums = kHasShortcut ? 3 : 2;

  device::NormBackward op;
  NormBranch main;
  NormBranch shortcut;

  DNV2_HOST_DEVICE GroupSums<kSums> sum(const ThreadPixels& pixels, int group) const {
    GroupSums<kSums> sums{};
    for (int pixel = pixels.first; pixel < pixels.run.end; pixel += pixels.step) {
      const std::size_t at = group_at(op.main.input.shape, pixel, group);
      const Lanes input = load<T>(op.main.input.data, at);
      const Lanes gradient = gradient_before_activation<T>(op, input, at, group);
      sums[0] = sums[0] + gradient;
      sums[1] = sums[1] + gradient * coefficients_of(op.main).centered(input, group);
      if constexpr (kHasShortcut) {
        const Lanes other = load<T>(op.shortcut.input.data, at);
        sums[2] = sums[2] + gradient * coefficients_of(op.shortcut).centered(other, group);
      } else if (op.residual_gradient.present()) {
        store<T>(op.residual_gradient.data, at, gradient);
      }
    }
    return sums;
  }

  DNV2_HOST_DEVICE static ChannelSums<kSums> table_entry(const RowRange& /*run*/, int /*channel*/,
                                                         const ChannelSums<kSums>& sums) {
    return sums;
  }

  DNV2_HOST_DEVICE void finish(int channel, const ChannelSums<kSums>& totals) const {
    main.write_parameter_gradients(channel, totals[0], totals[1]);
    if constexpr (kHasShortcut) shortcut.write_parameter_gradients(channel, totals[0], totals[2]);
  }
};

template <typename T, bool kHasShortcut>
struct NormInputGradientKernel {
  device::NormBackward op;
  NormBranch main;
  NormBranch shortcut;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const std::size_t at = group_at(op.main.input.shape, pixel, group);
    const Lanes input = load<T>(op.main.input.data, at);
    const Lanes gradient = op.residual_gradient.present()
                               ? load<T>(op.residual_gradient.data, at)
                               : gradient_before_activation<T>(op, input, at, group);
    if constexpr (kHasShortcut) {
      shortcut.write_input_gradient<T>(load<T>(op.shortcut.input.data, at), gradient, at, group);
    }
    main.write_input_gradient<T>(input, gradient, at, group);
  }
};

// The scratch memory holds the two BatchCorrections, followed by the table of partial sums.
template <typename Launcher>
std::size_t scratch_bytes(const device::NormBackward& op) {
  const device::Shape& shape = op.main.input.shape;
  return 2 * BatchCorrection::bytes(shape.channels) +
         channel_sums_bytes<Launcher>(shape, op.shortcut.input.present() ? 3 : 2);
}

template <typename T, bool kHasShortcut, typename Launcher>
void run_norm_backward(const Launcher& launch, const device::NormBackward& op, std::byte* scratch) {
  const device::Shape& shape = op.main.input.shape;
  const std::size_t correction_bytes = BatchCorrection::bytes(shape.channels);
  const NormBranch main{op.main, {scratch, shape.channels}};
  const NormBranch shortcut{op.shortcut, {scratch + correction_bytes, shape.channels}};
  sum_channels(launch, shape, NormGradientSums<T, kHasShortcut>{op, main, shortcut},
               scratch + 2 * correction_bytes);
  if (op.main.input_gradient.present() || op.shortcut.input_gradient.present()) {
    launch(group_grid(shape), NormInputGradientKernel<T, kHasShortcut>{op, main, shortcut});
  }
}

template <typename Launcher>
void run(const Launcher& launch, const device::NormBackward& op, std::byte* scratch) {
  with_element_type<Launcher>(op.main.input.type, [&]<typename T>(std::type_identity<T>) {
    if (op.shortcut.input.present()) {
      run_norm_backward<T, true>(launch, op, scratch);
    } else {
      run_norm_backward<T, false>(launch, op, scratch);
    }
  });
}

}  // namespace dnv2::kernels
