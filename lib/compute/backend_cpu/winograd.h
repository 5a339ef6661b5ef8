#pragma once

#include <optional>

#include "compute/backend_cpu/own_convolution.h"
#include "compute/device/operations.h"

namespace dnv2::backend_cpu::winograd {

// Any pass of a 3x3 convolution of stride 1, with a quarter of the multiplications. Arithmetic is
// fp32 whatever the tensors' type.
// Empty for other operations, and for those too small to repay the transforms.
std::optional<OwnConvolution> plan(const device::Operation& operation);

}  // namespace dnv2::backend_cpu::winograd
