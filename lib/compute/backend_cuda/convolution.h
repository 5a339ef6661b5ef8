// The three convolution operations in one form, as cuDNN sees them.
#pragma once

#include "base/geometry.h"
#include "compute/device/tensor.h"

namespace dnv2::backend_cuda {

// Which of the three tensors is computed from the other two.
enum class Pass { kForward, kBackwardData, kBackwardWeights };

// All that the choice of an engine depends on. A gradient goes by the name of its tensor.
struct Convolution {
  Pass pass = Pass::kForward;
  Window window;
  device::Shape input;
  device::Shape kernel;
  device::Shape output;
  device::DataType type = device::DataType::kFloat32;  // of all three

  bool operator==(const Convolution&) const = default;
};

struct Addresses {
  void* input = nullptr;
  void* kernel = nullptr;
  void* output = nullptr;
};

}  // namespace dnv2::backend_cuda
