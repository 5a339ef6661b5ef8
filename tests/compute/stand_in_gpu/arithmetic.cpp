#include "compute/stand_in_gpu/arithmetic.h"

#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

#include "compute/backend_cpu/cpu_backend.h"
#include "compute/backend_cpu/thread_launcher.h"
#include "compute/stand_in_gpu/gpu.h"
#include "compute/stand_in_gpu/launch.h"
#include "compute/stand_in_gpu/settings.h"

namespace dnv2::stand_in {
namespace {

using backend_cuda::Matrix;
using backend_cuda::Pass;
using device::DataType;
using device::Tensor;

// Sets the OpenMP thread count for a scope, since the process's own CPU backend may use another.
class ThreadCount {
 public:
  ThreadCount() { omp_set_num_threads(settings().threads); }
  ~ThreadCount() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

device::Backend& cpu() {
  static device::Backend& backend =
      *backend_cpu::create_backend({.threads = settings().threads}).release();
  return backend;
}

bool is_tf32_on() {
  const char* setting = std::getenv("NVIDIA_TF32_OVERRIDE");
  return !setting || std::string_view(setting) != "0";
}

// TF32 keeps 10 of the 23 bits after the point.
float round_to_tf32(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return std::bit_cast<float>(std::max(bits, bits + 0x1000) & ~0x1fffU);
}

std::span<float> floats_of(const Tensor& tensor) {
  return {static_cast<float*>(tensor.data), tensor.shape.elements()};
}

// Returns scratch memory for an fp32 copy of one of an operation's three tensors.
Tensor room_for(const Tensor& tensor, int operand) {
  static auto& rooms = *new std::array<device::Buffer, 3>;
  gpu().memory.require(tensor.data, tensor.shape.elements() * size_of(tensor.type), "a tensor");
  if (tensor.type == DataType::kBFloat16) fail("it has no bf16 convolutions");
  const std::size_t bytes = tensor.shape.elements() * sizeof(float);
  if (rooms[operand].bytes() < bytes) rooms[operand] = cpu().allocate(bytes);
  return {rooms[operand].data(), tensor.shape};
}

Tensor widened(const Tensor& tensor, int operand, bool allows_tf32 = true) {
  const Tensor wide = room_for(tensor, operand);
  const std::span<float> values = floats_of(wide);
  if (tensor.type == DataType::kFloat16) {
    std::copy_n(static_cast<const _Float16*>(tensor.data), values.size(), values.begin());
  } else if (allows_tf32 && is_tf32_on()) {
    std::ranges::transform(floats_of(tensor), values.begin(), round_to_tf32);
  } else {
    std::ranges::copy(floats_of(tensor), values.begin());
  }
  return wide;
}

void write_result(const Tensor& wide, const Tensor& result, float factor = 1) {
  if (result.type == DataType::kFloat16) {
    std::ranges::transform(floats_of(wide), static_cast<_Float16*>(result.data),
                           [=](float value) { return static_cast<_Float16>(factor * value); });
  } else {
    std::ranges::transform(floats_of(wide), static_cast<float*>(result.data),
                           [=](float value) { return factor * value; });
  }
}

// Returns the matrix as a tensor. `rows` and `columns` are its size after any transposition.
Tensor tensor_of(const Matrix& matrix, int rows, int columns) {
  if (matrix.transposed) std::swap(rows, columns);
  if (matrix.leading_dimension != rows) fail("a matrix has gaps, or its columns overlap");
  return {matrix.data, {1, 1, columns, rows}, matrix.type};
}

}  // namespace

void compute(const backend_cuda::BoundConvolution& bound, float factor) {
  const ThreadCount threads;
  const auto& [shapes, addresses] = bound;
  const Tensor input{addresses.input, shapes.input, shapes.type};
  const Tensor kernel{addresses.kernel, shapes.kernel, shapes.type};
  const Tensor output{addresses.output, shapes.output, shapes.type};
  const auto run = [&]<typename Op>(const Tensor& first, const Tensor& second,
                                    const Tensor& result) {
    const Tensor wide = room_for(result, 2);
    cpu().prepare(Op{shapes.window, widened(first, 0), widened(second, 1), wide})();
    write_result(wide, result, factor);
  };
  switch (shapes.pass) {
    case Pass::kForward:
      return run.operator()<device::ConvForward>(input, kernel, output);
    case Pass::kBackwardData:
      return run.operator()<device::ConvBackwardData>(output, kernel, input);
    case Pass::kBackwardWeights:
      return run.operator()<device::ConvBackwardWeights>(input, output, kernel);
  }
}

void compute(const backend_cuda::Gemm& gemm, bool allows_tf32) {
  const ThreadCount threads;
  const auto& [m, n, k, a, b, c] = gemm;
  const float* wide_a = floats_of(widened(tensor_of(a, m, k), 0, allows_tf32)).data();
  const float* wide_b = floats_of(widened(tensor_of(b, k, n), 1, allows_tf32)).data();
  const Tensor result = tensor_of(c, m, n);
  const Tensor wide = room_for(result, 2);
  // oneDNN's matrices are row-major, so it computes the transpose: cᵀ = bᵀ · aᵀ.
  if (dnnl_sgemm(b.transposed ? 'T' : 'N', a.transposed ? 'T' : 'N', n, m, k, 1, wide_b,
                 b.leading_dimension, wide_a, a.leading_dimension, 0, floats_of(wide).data(),
                 m) != dnnl_success) {
    fail("oneDNN refused a matrix product");
  }
  write_result(wide, result);
}

void compute(const kernels::Products& products) {
  const ThreadCount threads;
  const auto require = [&](const float* data, std::size_t rows, std::size_t columns) {
    gpu().memory.require(data, sizeof(float) * products.count * rows * columns, "some matrices");
  };
  require(products.a.data, products.rows, products.depth);
  require(products.b.data, products.depth, products.columns);
  require(products.result, products.rows, products.columns);
  backend_cpu::ThreadLauncher::multiply(products);
}

}  // namespace dnv2::stand_in
