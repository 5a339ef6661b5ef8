#pragma once

#include <cstdint>

#include "compute/device/operations.h"
#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

// Returns a hash in [0, 1). It uses MurmurHash3's finaliser, so nearby salts give unrelated values.
DNV2_HOST_DEVICE inline float uniform_of(std::uint32_t seed, std::uint32_t salt) {
  std::uint32_t bits = seed + salt * 0x9e3779b9U;
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
  return static_cast<float>((bits ^ (bits >> 16)) >> 8) * 0x1p-24F;
}

template <typename T>
struct NoiseKernel {
  device::FillNoise op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const std::size_t at = group_at(op.output.shape, pixel, group);
    Lanes values;
    for (int i = 0; i < kLanes; ++i) {
      values.lane[i] = 2 * uniform_of(op.seed, static_cast<std::uint32_t>(at * kLanes + i)) - 1;
    }
    store<T>(op.output.data, at, values);
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::FillNoise& op, std::byte* /*scratch*/) {
  launch_per_group<NoiseKernel>(launch, op, op.output.type, op.output.shape);
}

}  // namespace dnv2::kernels
