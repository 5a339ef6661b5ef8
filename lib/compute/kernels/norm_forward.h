// The forward pass of batch norm. NormStatistics computes coefficients from the batch or moving
// statistics, and NormForward applies them, a residual and an activation in one pass.
#pragma once

#include <cmath>

#include "compute/device/operations.h"
#include "compute/kernels/activation.h"
#include "compute/kernels/channel_sums.h"
#include "compute/kernels/norm_coefficients.h"

namespace dnv2::kernels {

DNV2_HOST_DEVICE inline float bias_of(const device::NormStatistics& op, int channel) {
  return op.bias ? op.bias[channel] : 0.0F;
}

DNV2_HOST_DEVICE inline void normalize_with(const device::NormStatistics& op, int channel,
                                            float mean, float variance) {
  const Coefficients out(op.coefficients, op.channels);
  const bool is_bias = op.statistics == device::Statistics::kNone;
  const float inverse_deviation = is_bias ? 1 : 1 / std::sqrt(variance + op.epsilon);
  out.center[channel] = mean;
  out.scale[channel] = is_bias ? 1 : op.gamma[channel] * inverse_deviation;
  out.shift[channel] = is_bias ? 0 : op.beta[channel];
  out.inverse_deviation[channel] = inverse_deviation;
}

struct StoredStatisticsKernel {
  device::NormStatistics op;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int channel) const {
    const float bias = bias_of(op, channel);
    if (op.statistics == device::Statistics::kNone) {
      normalize_with(op, channel, -bias, 1);
    } else {
      normalize_with(op, channel, op.moving_mean[channel] - bias, op.moving_variance[channel]);
    }
  }
};

// Sums x and x² for batch norm. To avoid cancellation in fp32, each run of pixels first subtracts
// its first value.
template <typename T>
struct BatchMoments {
  static constexpr int kSums = 2;

  device::NormStatistics op;

  DNV2_HOST_DEVICE GroupSums<kSums> sum(const ThreadPixels& pixels, int group) const {
    const device::Tensor& input = op.input;
    const Lanes origin = load<T>(input.data, group_at(input.shape, pixels.run.begin, group));
    Lanes plain{};
    Lanes squares{};
    for (int pixel = pixels.first; pixel < pixels.run.end; pixel += pixels.step) {
      const Lanes offset = load<T>(input.data, group_at(input.shape, pixel, group)) - origin;
      plain = plain + offset;
      squares = squares + offset * offset;
    }
    return {plain, squares};
  }

  // Converts sums of x minus the first pixel's value into sums of x and x², in double.
  DNV2_HOST_DEVICE ChannelSums<kSums> table_entry(const RowRange& run, int channel,
                                                  const ChannelSums<kSums>& sums) const {
    const std::size_t first = static_cast<std::size_t>(run.begin) * op.channels + channel;
    const double origin = static_cast<float>(static_cast<const T*>(op.input.data)[first]);
    const double count = run.end - run.begin;
    return {sums[0] + count * origin, sums[1] + origin * (2 * sums[0] + count * origin)};
  }

  DNV2_HOST_DEVICE void finish(int channel, const ChannelSums<kSums>& totals) const {
    const double count = op.input.shape.pixels();
    const double mean = totals[0] / count;
    const double spread = totals[1] / count - mean * mean;
    const double variance = spread < 0 ? 0 : spread;
    normalize_with(op, channel, static_cast<float>(mean), static_cast<float>(variance));
    const double unbiased = count > 1 ? variance * count / (count - 1) : variance;
    op.staged_mean[channel] = blend(op.moving_mean[channel], mean + bias_of(op, channel));
    op.staged_variance[channel] = blend(op.moving_variance[channel], unbiased);
  }

  DNV2_HOST_DEVICE float blend(float moving, double batch) const {
    return static_cast<float>(moving + (1.0 - op.momentum) * (batch - moving));
  }
};

template <typename Launcher>
std::size_t scratch_bytes(const device::NormStatistics& op) {
  if (op.statistics != device::Statistics::kBatch) return 0;
  return channel_sums_bytes<Launcher>(op.input.shape, BatchMoments<float>::kSums);
}

template <typename Launcher>
void run(const Launcher& launch, const device::NormStatistics& op, std::byte* scratch) {
  if (op.statistics != device::Statistics::kBatch) {
    return launch(Grid{1, op.channels}, StoredStatisticsKernel{op});
  }
  with_element_type<Launcher>(op.input.type, [&]<typename T>(std::type_identity<T>) {
    sum_channels(launch, op.input.shape, BatchMoments<T>{op}, scratch);
  });
}

DNV2_HOST_DEVICE inline Lanes normalize(const device::Normalized& norm, const Lanes& input,
                                        int group) {
  return norm.coefficients ? coefficients_of(norm).normalized(input, group) : input;
}

// Returns the output for one group of input channels. `at` is the group's index in the tensor.
template <typename T>
DNV2_HOST_DEVICE inline Lanes apply_norm(const device::NormForward& op, const Lanes& input,
                                         std::size_t at, int group) {
  Lanes value = normalize(op.main, input, group);
  if (op.residual.input.present()) {
    value = value + normalize(op.residual, load<T>(op.residual.input.data, at), group);
  }
  return activate(op.activation, value);
}

template <typename T>
struct NormalizeKernel {
  device::NormForward op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const std::size_t at = group_at(op.output.shape, pixel, group);
    const Lanes output = apply_norm<T>(op, load<T>(op.main.input.data, at), at, group);
    store<T>(op.output.data, at, output);
    if (op.slope_bits) op.slope_bits[at] = slope_bits_of(op.activation, output);
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::NormForward& op, std::byte* /*scratch*/) {
  launch_per_group<NormalizeKernel>(launch, op, op.output.type, op.output.shape);
}

}  // namespace dnv2::kernels
