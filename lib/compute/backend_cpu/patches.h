#pragma once

#include <optional>

#include "compute/backend_cpu/own_convolution.h"
#include "compute/device/operations.h"

namespace dnv2::backend_cpu::patches {

// An fp32 weight gradient as the product of the output's gradient and the input's patches, which
// are copied out a few at a time. Empty for other operations, and for windows of one pixel.
std::optional<OwnConvolution> plan(const device::Operation& operation);

}  // namespace dnv2::backend_cpu::patches
