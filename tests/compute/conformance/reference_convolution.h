#pragma once

#include "base/geometry.h"
#include "compute/conformance/values.h"

namespace dnv2::conformance {

// Random operands of a convolution, and the results of its three passes computed by plain loops.
struct ConvolutionCase {
  ConvolutionCase(Random& random, device::DataType type, device::Shape input_shape, int filters,
                  Window window);

  Values input;
  Values kernel;
  Values output_gradient;

  Values output;
  Values input_gradient;
  Values kernel_gradient;
};

}  // namespace dnv2::conformance
