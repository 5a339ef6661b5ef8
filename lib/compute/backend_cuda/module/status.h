// Turns the status of a CUDA, cuBLAS or cuDNN call into an Error that names the call.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

namespace dnv2::backend_cuda {

void check(cudaError_t status, const char* call);
void check(cublasStatus_t status, const char* call);
void check(cudnnStatus_t status, const char* call);

}  // namespace dnv2::backend_cuda
