// The three convolution operations in one form, as cuDNN sees them.
#pragma once

#include "base/geometry.h"
#include "compute/device/tensor.h"

namespace dnv2::backend_cuda {

// Selects which of input, kernel and output is computed from the other two.
enum class Pass { kForward, kBackwardData, kBackwardWeights };

// Everything that the choice of a cuDNN engine depends on. In a backward pass, `input`, `kernel`
// and `output` also give the shapes of their gradients.
struct Convolution {
  Pass pass = Pass::kForward;
  Window window;
  device::Shape input;
  device::Shape kernel;
  device::Shape output;
  device::DataType type = device::DataType::kFloat32;  // element type of all three tensors

  bool operator==(const Convolution&) const = default;
};

struct Addresses {
  void* input = nullptr;
  void* kernel = nullptr;
  void* output = nullptr;
};

}  // namespace dnv2::backend_cuda
