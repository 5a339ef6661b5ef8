// A group of channels as one value. A GPU thread moves it in 16-byte loads, and a CPU keeps it in
// one vector register.
#pragma once

#include <cstddef>

#include "compute/kernels/launch.h"

namespace dnv2::kernels {

inline constexpr int kLanes = device::kChannelGroup;

template <typename T>
struct alignas(sizeof(T) * kLanes < 16 ? sizeof(T) * kLanes : 16) Packet {
  T lane[kLanes];
};

using Lanes = Packet<float>;

// Applies `function` lane by lane.
template <typename Function, typename... Packets>
DNV2_HOST_DEVICE inline auto map(const Function& function, const Packets&... packets) {
  Packet<decltype(function(packets.lane[0]...))> result;
  for (int i = 0; i < kLanes; ++i) result.lane[i] = function(packets.lane[i]...);
  return result;
}

DNV2_HOST_DEVICE inline Lanes operator+(const Lanes& a, const Lanes& b) {
  return map([](float x, float y) { return x + y; }, a, b);
}

DNV2_HOST_DEVICE inline Lanes operator-(const Lanes& a, const Lanes& b) {
  return map([](float x, float y) { return x - y; }, a, b);
}

DNV2_HOST_DEVICE inline Lanes operator*(const Lanes& a, const Lanes& b) {
  return map([](float x, float y) { return x * y; }, a, b);
}

DNV2_HOST_DEVICE inline Lanes operator*(float factor, const Lanes& a) {
  return map([factor](float x) { return factor * x; }, a);
}

DNV2_HOST_DEVICE inline float sum_of(const Lanes& values) {
  float sum = 0;
  for (const float value : values.lane) sum += value;
  return sum;
}

// Loads group number `group` from an array of T, as floats.
template <typename T>
DNV2_HOST_DEVICE inline Lanes load(const void* array, std::size_t group) {
  const Packet<T> stored = static_cast<const Packet<T>*>(array)[group];
  return map([](T x) { return static_cast<float>(x); }, stored);
}

template <typename T>
DNV2_HOST_DEVICE inline void store(void* array, std::size_t group, const Lanes& values) {
  static_cast<Packet<T>*>(array)[group] = map([](float x) { return static_cast<T>(x); }, values);
}

// group_grid() has one thread per channel group of each pixel; group_at() is that group's index.
constexpr Grid group_grid(const device::Shape& shape) {
  return {shape.pixels(), shape.channels / kLanes};
}

constexpr std::size_t group_at(const device::Shape& shape, int pixel, int group) {
  return static_cast<std::size_t>(pixel) * (shape.channels / kLanes) + group;
}

// Launches Kernel<T>{op} on each channel group of each pixel, where T is the C++ type for `type`.
template <template <typename> class Kernel, typename Launcher, typename Op>
void launch_per_group(const Launcher& launch, const Op& op, device::DataType type,
                      const device::Shape& shape) {
  with_element_type<Launcher>(
      type, [&]<typename T>(std::type_identity<T>) { launch(group_grid(shape), Kernel<T>{op}); });
}

struct PixelPosition {
  int image;
  int y;
  int x;

  DNV2_HOST_DEVICE static PixelPosition of(const device::Shape& shape, int pixel) {
    return {pixel / shape.width / shape.height, pixel / shape.width % shape.height,
            pixel % shape.width};
  }

  DNV2_HOST_DEVICE bool inside(const device::Shape& shape) const {
    return y >= 0 && y < shape.height && x >= 0 && x < shape.width;
  }

  DNV2_HOST_DEVICE int index_in(const device::Shape& shape) const {
    return (image * shape.height + y) * shape.width + x;
  }

  DNV2_HOST_DEVICE std::size_t group_in(const device::Shape& shape, int group) const {
    return group_at(shape, index_in(shape), group);
  }
};

}  // namespace dnv2::kernels
