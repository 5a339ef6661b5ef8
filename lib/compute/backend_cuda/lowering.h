// Translates convolution operations into arguments for cuBLAS and cuDNN. The arguments are plain
// data, so they can be tested without a GPU.
#pragma once

#include <optional>
#include <variant>

#include "compute/backend_cuda/convolution.h"
#include "compute/device/operations.h"

namespace dnv2::backend_cuda {

// A column-major matrix, as BLAS expects.
struct Matrix {
  void* data = nullptr;
  device::DataType type = device::DataType::kFloat32;
  int leading_dimension = 0;
  bool transposed = false;
};

// c[m × n] = a[m × k] · b[k × n], after transposing the operands that ask for it.
struct Gemm {
  int m = 0;
  int n = 0;
  int k = 0;
  Matrix a;
  Matrix b;
  Matrix c;
};

// Read as column-major, a tensor is [channels × pixels], and a pointwise kernel [inputs × filters].
inline Matrix matrix_of(const device::Tensor& tensor) {
  return {tensor.data, tensor.type, tensor.shape.channels, false};
}

inline Matrix transpose_of(const device::Tensor& tensor) {
  return {tensor.data, tensor.type, tensor.shape.channels, true};
}

// Each gemm_of() returns the matrix product for one pass of a pointwise convolution.
inline Gemm gemm_of(const device::ConvForward& op) {
  return {.m = op.output.shape.channels,
          .n = op.output.shape.pixels(),
          .k = op.input.shape.channels,
          .a = transpose_of(op.kernel),
          .b = matrix_of(op.input),
          .c = matrix_of(op.output)};
}

inline Gemm gemm_of(const device::ConvBackwardData& op) {
  return {.m = op.input_gradient.shape.channels,
          .n = op.input_gradient.shape.pixels(),
          .k = op.output_gradient.shape.channels,
          .a = matrix_of(op.kernel),
          .b = matrix_of(op.output_gradient),
          .c = matrix_of(op.input_gradient)};
}

inline Gemm gemm_of(const device::ConvBackwardWeights& op) {
  return {.m = op.input.shape.channels,
          .n = op.output_gradient.shape.channels,
          .k = op.input.shape.pixels(),
          .a = matrix_of(op.input),
          .b = transpose_of(op.output_gradient),
          .c = matrix_of(op.kernel_gradient)};
}

struct BoundConvolution {
  Convolution convolution;
  Addresses addresses;
};

inline BoundConvolution bind_tensors(Pass pass, Window window, const device::Tensor& input,
                                     const device::Tensor& kernel, const device::Tensor& output) {
  return {{pass, window, input.shape, kernel.shape, output.shape, input.type},
          {input.data, kernel.data, output.data}};
}

inline BoundConvolution convolution_of(const device::ConvForward& op) {
  return bind_tensors(Pass::kForward, op.window, op.input, op.kernel, op.output);
}

inline BoundConvolution convolution_of(const device::ConvBackwardData& op) {
  return bind_tensors(Pass::kBackwardData, op.window, op.input_gradient, op.kernel,
                      op.output_gradient);
}

inline BoundConvolution convolution_of(const device::ConvBackwardWeights& op) {
  return bind_tensors(Pass::kBackwardWeights, op.window, op.input, op.kernel_gradient,
                      op.output_gradient);
}

// Returns the convolution that cuDNN would run for this operation, if any.
inline std::optional<Convolution> dnn_convolution_of(const device::Operation& operation) {
  const auto of = [](const auto& op) -> std::optional<Convolution> {
    if constexpr (requires { convolution_of(op); }) {
      if (!op.window.is_pointwise()) return convolution_of(op).convolution;
    }
    return std::nullopt;
  };
  const auto* folded = std::get_if<device::FoldedConv>(&operation);
  return folded ? of(folded->conv) : std::visit(of, operation);
}

}  // namespace dnv2::backend_cuda
