// Applies bias or batch norm, residual and activation in one pass over the tensor.
#pragma once

#include "compute/device/operations.h"
#include "compute/kernels/activation.h"
#include "compute/kernels/norm_coefficients.h"

namespace dnv2::kernels {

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
  with_element_type<Launcher>(op.output.type, [&]<typename T>(std::type_identity<T>) {
    launch(group_grid(op.output.shape), NormalizeKernel<T>{op});
  });
}

}  // namespace dnv2::kernels
