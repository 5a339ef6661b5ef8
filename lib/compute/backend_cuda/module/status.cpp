#include "compute/backend_cuda/module/status.h"

#include <array>

#include "base/error.h"

namespace dnv2::backend_cuda {

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears the error, or the next kernel launch would report it again
  throw Error("CUDA: {} failed: {} ({})", call, cudaGetErrorString(status),
              cudaGetErrorName(status));
}

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error("cuBLAS: {} failed: {} ({})", call, cublasGetStatusString(status),
              cublasGetStatusName(status));
}

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 1024> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  throw Error("cuDNN: {} failed: {} {}", call, cudnnGetErrorString(status), detail.data());
}

}  // namespace dnv2::backend_cuda
