// Convolutions and matrix products, computed on the CPU and rounded as tensor cores round them.
#pragma once

#include "compute/backend_cuda/lowering.h"
#include "compute/kernels/launch.h"

namespace dnv2::stand_in {

// Computes the convolution, and multiplies the result by `factor`.
void compute(const backend_cuda::BoundConvolution& bound, float factor);

void compute(const backend_cuda::Gemm& gemm, bool allows_tf32);

void compute(const kernels::Products& products);

}  // namespace dnv2::stand_in
