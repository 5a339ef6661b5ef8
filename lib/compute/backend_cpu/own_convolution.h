#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "base/geometry.h"
#include "compute/device/operations.h"

namespace dnv2::backend_cpu {

// A convolution that we compute with oneDNN's matrix products, where that beats its convolutions.
struct OwnConvolution {
  std::string_view method;
  device::DataType type{};  // element type of the inputs
  Window window;
  device::Shape kernel;
  std::size_t scratch_bytes = 0;
  std::function<void(std::byte* scratch)> run;
};

// Plans any pass of a 3x3, stride-1 convolution with Winograd's method, which needs a quarter of
// the multiplications. Arithmetic is fp32 whatever the tensors' type. Returns nullopt for other
// operations, and for those too small to repay the transforms.
std::optional<OwnConvolution> plan_winograd(const device::Operation& operation);

// Plans an fp32 weight gradient as the product of the output gradient and the input patches
// (im2col), which are copied in chunks. Returns nullopt for other operations and 1x1 windows.
std::optional<OwnConvolution> plan_patches(const device::Operation& operation);

}  // namespace dnv2::backend_cpu
