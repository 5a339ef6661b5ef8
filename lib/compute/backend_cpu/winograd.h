#pragma once

#include <optional>

#include "compute/backend_cpu/own_convolution.h"
#include "compute/device/operations.h"

namespace dnv2::backend_cpu::winograd {

// Plans any pass of a 3x3, stride-1 convolution with Winograd's method, which needs a quarter of
// the multiplications. Arithmetic is fp32 whatever the tensors' type. Returns nullopt for other
// operations, and for those too small to repay the transforms.
std::optional<OwnConvolution> plan(const device::Operation& operation);

}  // namespace dnv2::backend_cpu::winograd
