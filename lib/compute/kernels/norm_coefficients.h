#pragma once

#include "compute/device/operations.h"
#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

// The arrays that NormStatistics writes. A bias or batch norm is (input − center) · scale + shift.
template <typename Float>
struct Coefficients {
  Float* center;
  Float* scale;
  Float* shift;
  Float* inverse_deviation;

  DNV2_HOST_DEVICE Coefficients(Float* arrays, int channels)
      : center(arrays),
        scale(center + channels),
        shift(scale + channels),
        inverse_deviation(shift + channels) {}

  DNV2_HOST_DEVICE Lanes centered(const Lanes& input, int group) const {
    return input - load<float>(center, group);
  }

  DNV2_HOST_DEVICE Lanes normalized(const Lanes& input, int group) const {
    return centered(input, group) * load<float>(scale, group) + load<float>(shift, group);
  }
};

// Returns the coefficients of a device::Normalized or a device::NormGradients.
template <typename Norm>
DNV2_HOST_DEVICE inline Coefficients<const float> coefficients_of(const Norm& norm) {
  return {norm.coefficients, norm.input.shape.channels};
}

}  // namespace dnv2::kernels
