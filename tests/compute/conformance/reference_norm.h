// Reference implementations of NormForward and NormBackward, in plain loops.
#pragma once

#include "compute/conformance/values.h"
#include "compute/device/operations.h"

namespace dnv2::conformance {

// The inputs of the reference batch norm. Optional inputs that are not used stay empty.
struct NormInputs {
  device::Statistics statistics = device::Statistics::kNone;
  Activation activation = Activation::kLinear;
  float epsilon = 1e-3F;
  float momentum = 0.9F;
  Values input;
  Values residual;
  Values bias;
  Values gamma;
  Values beta;
  Values moving_mean;
  Values moving_variance;
};

struct NormOutputs {
  Values slope;       // gamma / deviation, for each channel
  Values normalized;  // the normalised input, before gamma and beta are applied
  Values sum;         // the result before the activation is applied
  Values output;
  Values staged_mean;
  Values staged_variance;
};

struct NormGradients {
  Values input;
  Values residual;
  Values bias;
  Values gamma;
  Values beta;
};

double activate(Activation activation, double sum);

NormOutputs norm_forward(const NormInputs& in);
NormGradients norm_backward(const NormInputs& in, const NormOutputs& out,
                            const Values& output_gradient);

}  // namespace dnv2::conformance
