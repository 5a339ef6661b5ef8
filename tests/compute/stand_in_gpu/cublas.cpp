// Fakes of the cuBLAS functions that the CUDA module calls.
#include <cublas_v2.h>

#include "compute/stand_in_gpu/arithmetic.h"
#include "compute/stand_in_gpu/gpu.h"

using namespace dnv2::stand_in;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

namespace {

dnv2::backend_cuda::Matrix matrix_at(const void* data, cudaDataType type, int leading_dimension,
                                     cublasOperation_t operation = CUBLAS_OP_N) {
  using enum dnv2::device::DataType;
  return {const_cast<void*>(data),
          type == CUDA_R_32F ? kFloat32 : (type == CUDA_R_16F ? kFloat16 : kBFloat16),
          leading_dimension, operation == CUBLAS_OP_T};
}

cublasStatus_t queue_product(cublasHandle_t handle, const auto& product) {
  const std::scoped_lock lock(gpu().mutex);
  ++gpu().counters.launches;
  const cudaError_t status = gpu().queue(handle->stream, [=] {
    product();
    ++gpu().changes;
    gpu().milliseconds += 0.02;
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUBLAS_VER_MAJOR : CUBLAS_VER_MINOR;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "CUBLAS_STATUS_NOT_SUPPORTED"
                                               : "CUBLAS_STATUS_EXECUTION_FAILED";
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "the stand-in refused it"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {.stream = stream};  // like real cuBLAS, this resets the workspace
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  const std::scoped_lock lock(gpu().mutex);
  gpu().memory.require(workspace, bytes, "cuBLAS's workspace");
  handle->has_workspace = true;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int a_leading, const void* b,
                            cudaDataType b_type, int b_leading, const void* beta, void* c,
                            cudaDataType c_type, int c_leading, cublasComputeType_t compute_type,
                            cublasGemmAlgo_t /*algorithm*/) {
  // These type combinations come from the table in cublasGemmEx's documentation.
  const bool allows_tf32 = compute_type == CUBLAS_COMPUTE_32F_FAST_TF32;
  const bool has_known_types =
      a_type == b_type && (c_type == a_type || c_type == CUDA_R_32F) &&
      (allows_tf32 ? a_type == CUDA_R_32F : compute_type == CUBLAS_COMPUTE_32F);
  const bool is_plain_product =
      *static_cast<const float*>(alpha) == 1 && *static_cast<const float*>(beta) == 0;
  if (!has_known_types || !is_plain_product || !handle->has_workspace) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }

  const dnv2::backend_cuda::Gemm gemm{.m = m,
                                      .n = n,
                                      .k = k,
                                      .a = matrix_at(a, a_type, a_leading, a_operation),
                                      .b = matrix_at(b, b_type, b_leading, b_operation),
                                      .c = matrix_at(c, c_type, c_leading)};
  return queue_product(handle, [=] { compute(gemm, allows_tf32); });
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t a_operation,
                                         cublasOperation_t b_operation, int m, int n, int k,
                                         const float* alpha, const float* a, int a_leading,
                                         long long a_stride, const float* b, int b_leading,
                                         long long b_stride, const float* beta, float* c,
                                         int c_leading, long long c_stride, int count) {
  // Read as row-major, the matrices are transposed: cᵀ = bᵀ · aᵀ.
  const dnv2::kernels::Products products{
      count, n,      m,    k, {b, b_operation == CUBLAS_OP_T}, {a, a_operation == CUBLAS_OP_T},
      c,     *alpha, *beta};
  const bool is_dense = a_leading == products.b_pitch() && b_leading == products.a_pitch() &&
                        c_leading == m && a_stride == 1LL * m * k && b_stride == 1LL * k * n &&
                        c_stride == 1LL * m * n;
  if (!is_dense || c == a || c == b || !handle->has_workspace) return CUBLAS_STATUS_NOT_SUPPORTED;
  return queue_product(handle, [=] { compute(products); });
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
