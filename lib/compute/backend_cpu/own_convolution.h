#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/geometry.h"
#include "compute/device/tensor.h"

namespace dnv2::backend_cpu {

// A convolution that we turn into oneDNN's matrix products, where that beats its own convolutions.
struct OwnConvolution {
  std::string_view method;
  device::DataType type{};  // of its inputs
  Window window;
  device::Shape kernel;
  std::size_t scratch_bytes = 0;
  std::function<void(std::byte* scratch)> run;
};

}  // namespace dnv2::backend_cpu
