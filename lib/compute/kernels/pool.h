// Pooling. The backward kernel gathers from the windows over a pixel, so it needs no atomics.
#pragma once

#include <cstdint>

#include "compute/device/operations.h"
#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

template <typename T>
struct PoolKernel {
  device::PoolForward op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const PixelPosition out = PixelPosition::of(op.output.shape, pixel);
    const std::size_t at = group_at(op.output.shape, pixel, group);
    const int taps = op.window.size * op.window.size;
    Lanes result = read_tap(out, 0, group);
    if (op.kind == PoolKind::kAverage) {
      for (int tap = 1; tap < taps; ++tap) result = result + read_tap(out, tap, group);
      store<T>(op.output.data, at, (1.0F / taps) * result);
      return;
    }

    Lanes winner{};
    for (int tap = 1; tap < taps; ++tap) {
      const Lanes value = read_tap(out, tap, group);
      for (int i = 0; i < kLanes; ++i) {
        const bool wins = value.lane[i] > result.lane[i];
        winner.lane[i] = wins ? tap : winner.lane[i];
        result.lane[i] = wins ? value.lane[i] : result.lane[i];
      }
    }
    store<T>(op.output.data, at, result);
    if (op.winners) store<std::uint8_t>(op.winners, at, winner);
  }

  DNV2_HOST_DEVICE Lanes read_tap(const PixelPosition& out, int tap, int group) const {
    const Window& window = op.window;
    const PixelPosition in{out.image, out.y * window.stride - window.padding + tap / window.size,
                           out.x * window.stride - window.padding + tap % window.size};
    if (!in.inside(op.input.shape)) return {};
    return load<T>(op.input.data, in.group_in(op.input.shape, group));
  }
};

template <typename T>
struct PoolGradientKernel {
  device::PoolBackward op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const PixelPosition in = PixelPosition::of(op.input_gradient.shape, pixel);
    const Window& window = op.window;
    const int y = in.y + window.padding;
    const int x = in.x + window.padding;
    Lanes sum{};
    for (int tap_y = y % window.stride; tap_y < window.size; tap_y += window.stride) {
      for (int tap_x = x % window.stride; tap_x < window.size; tap_x += window.stride) {
        const PixelPosition out{in.image, (y - tap_y) / window.stride, (x - tap_x) / window.stride};
        if (!out.inside(op.output_gradient.shape)) continue;
        const std::size_t at = out.group_in(op.output_gradient.shape, group);
        sum = sum + gradient_for_tap(tap_y * window.size + tap_x, at);
      }
    }
    store<T>(op.input_gradient.data, group_at(op.input_gradient.shape, pixel, group), sum);
  }

  DNV2_HOST_DEVICE Lanes gradient_for_tap(int tap, std::size_t at) const {
    const Lanes gradient = load<T>(op.output_gradient.data, at);
    if (op.kind == PoolKind::kAverage) return (1.0F / (op.window.size * op.window.size)) * gradient;
    return map([tap](float winner, float g) { return winner == tap ? g : 0.0F; },
               load<std::uint8_t>(op.winners, at), gradient);
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::PoolForward& op, std::byte* /*scratch*/) {
  launch_per_group<PoolKernel>(launch, op, op.input.type, op.output.shape);
}

template <typename Launcher>
void run(const Launcher& launch, const device::PoolBackward& op, std::byte* /*scratch*/) {
  launch_per_group<PoolGradientKernel>(launch, op, op.output_gradient.type,
                                       op.input_gradient.shape);
}

}  // namespace dnv2::kernels
