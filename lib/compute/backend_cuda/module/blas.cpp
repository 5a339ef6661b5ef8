#include "compute/backend_cuda/module/blas.h"

#include "base/files.h"
#include "compute/backend_cuda/module/status.h"

namespace dnv2::backend_cuda {
namespace {

// The size that NVIDIA recommends from Hopper on. Given a workspace, cuBLAS allocates nothing.
constexpr std::size_t kBlasWorkspaceBytes = 32 * kMebibyte;

cudaDataType blas_type(const Matrix& matrix) {
  if (matrix.type == device::DataType::kFloat32) return CUDA_R_32F;
  return matrix.type == device::DataType::kFloat16 ? CUDA_R_16F : CUDA_R_16BF;
}

cublasOperation_t blas_operation(const Matrix& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

Blas::Blas(cudaStream_t stream) : workspace_(allocate_on_gpu(kBlasWorkspaceBytes, stream)) {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle), "cublasCreate");
  handle_.reset(handle);
  // Set the stream first, since doing so resets the workspace.
  check(cublasSetStream(handle, stream), "cublasSetStream");
  check(cublasSetWorkspace(handle, workspace_.data(), workspace_.bytes()), "cublasSetWorkspace");
  check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
        "cublasSetMathMode");
}

void Blas::multiply(const Gemm& gemm) const {
  const auto& [m, n, k, a, b, c] = gemm;
  const float alpha = 1;
  const float beta = 0;  // with beta = 0, cuBLAS does not read c
  const cublasComputeType_t compute =
      a.type == device::DataType::kFloat32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  check(cublasGemmEx(handle_.get(), blas_operation(a), blas_operation(b), m, n, k, &alpha,  //
                     a.data, blas_type(a), a.leading_dimension,                             //
                     b.data, blas_type(b), b.leading_dimension, &beta,                      //
                     c.data, blas_type(c), c.leading_dimension, compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmEx");
}

// cuBLAS reads a row-major matrix as its transpose, so it computes resultᵀ = bᵀ · aᵀ.
void Blas::multiply(const kernels::Products& products) const {
  const auto& [count, rows, columns, depth, a, b, result, factor, keep] = products;
  const auto operation = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  check(cublasSgemmStridedBatched(handle_.get(), operation(b.transposed), operation(a.transposed),
                                  columns, rows, depth, &factor,                          //
                                  b.data, products.b_pitch(), 1LL * depth * columns,      //
                                  a.data, products.a_pitch(), 1LL * rows * depth, &keep,  //
                                  result, columns, 1LL * rows * columns, count),
        "cublasSgemmStridedBatched");
}

}  // namespace dnv2::backend_cuda
