// Nearest-neighbour upsampling by a factor of 2.
#pragma once

#include "compute/device/operations.h"
#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

template <typename T>
struct UpsampleKernel {
  device::UpsampleForward op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const PixelPosition out = PixelPosition::of(op.output.shape, pixel);
    const PixelPosition in{out.image, out.y / 2, out.x / 2};
    store<T>(op.output.data, group_at(op.output.shape, pixel, group),
             load<T>(op.input.data, in.group_in(op.input.shape, group)));
  }
};

template <typename T>
struct UpsampleGradientKernel {
  device::UpsampleBackward op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const PixelPosition in = PixelPosition::of(op.input_gradient.shape, pixel);
    Lanes sum{};
    for (int copy = 0; copy < 4; ++copy) {
      const PixelPosition out{in.image, 2 * in.y + copy / 2, 2 * in.x + copy % 2};
      sum = sum + load<T>(op.output_gradient.data, out.group_in(op.output_gradient.shape, group));
    }
    store<T>(op.input_gradient.data, group_at(op.input_gradient.shape, pixel, group), sum);
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::UpsampleForward& op, std::byte* /*scratch*/) {
  launch_per_group<UpsampleKernel>(launch, op, op.output.type, op.output.shape);
}

template <typename Launcher>
void run(const Launcher& launch, const device::UpsampleBackward& op, std::byte* /*scratch*/) {
  launch_per_group<UpsampleGradientKernel>(launch, op, op.input_gradient.type,
                                           op.input_gradient.shape);
}

}  // namespace dnv2::kernels
