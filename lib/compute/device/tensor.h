#pragma once

#include <cstddef>
#include <string_view>

namespace dnv2::device {

enum class DataType { kFloat32, kFloat16, kBFloat16 };

constexpr std::size_t size_of(DataType type) { return type == DataType::kFloat32 ? 4 : 2; }

constexpr std::string_view name_of(DataType type) {
  if (type == DataType::kFloat32) return "fp32";
  return type == DataType::kFloat16 ? "fp16" : "bf16";
}

// Channels are padded with zeros to a multiple of this: 16 bytes of a 16-bit type.
inline constexpr int kChannelGroup = 8;

// A tensor's NHWC dimensions. A convolution's kernel is {filters, window, window, input channels}.
struct Shape {
  int batch = 0;
  int height = 0;
  int width = 0;
  int channels = 0;

  constexpr int pixels() const { return batch * height * width; }
  constexpr std::size_t elements() const { return static_cast<std::size_t>(pixels()) * channels; }
  bool operator==(const Shape&) const = default;
};

// A view of dense device memory, aligned to 32 bytes. A default one stands for "absent".
struct Tensor {
  void* data = nullptr;
  Shape shape;
  DataType type = DataType::kFloat32;

  constexpr bool present() const { return shape.channels != 0; }
  constexpr std::size_t bytes() const { return shape.elements() * size_of(type); }
};

}  // namespace dnv2::device
