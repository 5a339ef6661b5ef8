#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/geometry.h"
#include "compute/device/tensor.h"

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

}  // namespace dnv2::backend_cpu
