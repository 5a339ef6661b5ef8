// Operations that only move values. They copy one value at a time, since the input image's channels
// and the boundaries between concatenated pruned tensors are not aligned to groups.
#pragma once

#include <cstdint>

#include "compute/device/operations.h"
#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

// Calls `action` with std::type_identity of an integer as wide as `type`.
template <typename Action>
void with_bits_of(device::DataType type, const Action& action) {
  if (type == device::DataType::kFloat32) return action(std::type_identity<std::uint32_t>());
  action(std::type_identity<std::uint16_t>());
}

template <typename T>
DNV2_HOST_DEVICE inline T* channels_of(const device::Tensor& tensor, int pixel) {
  return static_cast<T*>(tensor.data) + static_cast<std::size_t>(pixel) * tensor.shape.channels;
}

template <typename T>
struct ShiftKernel {
  device::ShiftPixels op;

  DNV2_HOST_DEVICE void operator()(int pixel, int channel) const {
    const PixelPosition out = PixelPosition::of(op.output.shape, pixel);
    const PixelPosition in{out.image, out.y - op.down, out.x - op.right};
    channels_of<T>(op.output, pixel)[channel] =
        in.inside(op.input.shape) ? channels_of<T>(op.input, in.index_in(op.input.shape))[channel]
                                  : 0;
  }
};

template <typename T>
struct CopyChannelsKernel {
  device::CopyChannels op;

  DNV2_HOST_DEVICE void operator()(int pixel, int index) const {
    channels_of<T>(op.output, pixel)[op.first_output + index] =
        index < op.count ? channels_of<T>(op.input, pixel)[op.first_input + index] : 0;
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::ShiftPixels& op, std::byte* /*scratch*/) {
  with_bits_of(op.input.type, [&]<typename T>(std::type_identity<T>) {
    launch(Grid{op.output.shape.pixels(), op.output.shape.channels}, ShiftKernel<T>{op});
  });
}

template <typename Launcher>
void run(const Launcher& launch, const device::CopyChannels& op, std::byte* /*scratch*/) {
  with_bits_of(op.input.type, [&]<typename T>(std::type_identity<T>) {
    launch(Grid{op.output.shape.pixels(), op.count + op.zeros}, CopyChannelsKernel<T>{op});
  });
}

}  // namespace dnv2::kernels
