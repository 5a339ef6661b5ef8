#pragma once

#include <cublas_v2.h>

#include "compute/backend_cuda/lowering.h"
#include "compute/backend_cuda/module/resources.h"
#include "compute/kernels/launch.h"

namespace dnv2::backend_cuda {

// Matrix products on one stream. Sums are fp32; fp32 operands are rounded to TF32 where the GPU has
// it, as cuDNN does. Results repeat bit for bit.
class Blas {
 public:
  explicit Blas(cudaStream_t stream);

  void multiply(const Gemm& gemm) const;
  // Multiplies all the matrices in one launch, without rounding to TF32.
  void multiply(const kernels::Products& products) const;

 private:
  device::Buffer workspace_;
  Owned<cublasHandle_t, cublasDestroy> handle_;
};

}  // namespace dnv2::backend_cuda
