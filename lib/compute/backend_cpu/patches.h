#pragma once

#include <optional>

#include "compute/backend_cpu/own_convolution.h"
#include "compute/device/operations.h"

namespace dnv2::backend_cpu::patches {

// Plans an fp32 weight gradient as the product of the output gradient and the input patches
// (im2col), which are copied in chunks. Returns nullopt for other operations and 1x1 windows.
std::optional<OwnConvolution> plan(const device::Operation& operation);

}  // namespace dnv2::backend_cpu::patches
