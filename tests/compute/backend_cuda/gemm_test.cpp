// Checks the arguments for cuBLAS by running them through a plain GEMM that follows its manual.
#include <gtest/gtest.h>

#include <utility>

#include "compute/backend_cuda/lowering.h"
#include "compute/conformance/reference_convolution.h"

namespace dnv2::backend_cuda {
namespace {

using conformance::is_close;
using conformance::Values;
using device::DataType;

// Wraps Values as a tensor. multiply() reads them as doubles, whatever type the tensor claims.
device::Tensor tensor_of(Values& values, DataType type = DataType::kFloat16) {
  return {&values, values.shape, type};
}

double& element(const Matrix& matrix, int row, int column) {
  if (matrix.transposed) std::swap(row, column);
  EXPECT_LT(row, matrix.leading_dimension);
  return static_cast<Values*>(matrix.data)->data.at(row + column * matrix.leading_dimension);
}

void multiply(const Gemm& gemm) {
  ASSERT_FALSE(gemm.c.transposed);
  ASSERT_EQ(gemm.a.type, gemm.b.type);
  for (int row = 0; row < gemm.m; ++row) {
    for (int column = 0; column < gemm.n; ++column) {
      double sum = 0;
      for (int i = 0; i < gemm.k; ++i) sum += element(gemm.a, row, i) * element(gemm.b, i, column);
      element(gemm.c, row, column) = sum;
    }
  }
}

class PointwiseGemm : public testing::Test {
 protected:
  Random random{1};
  // Pixels, inputs and filters all differ, so that no two can be confused.
  conformance::ConvolutionCase want{random, DataType::kFloat16, {2, 3, 5, 24}, 16, {}};
};

TEST_F(PointwiseGemm, GivesTheOutput) {
  Values result(want.output.shape);
  const Gemm gemm = gemm_of(device::ConvForward{
      {}, tensor_of(want.input), tensor_of(want.kernel), tensor_of(result, DataType::kFloat32)});
  multiply(gemm);
  EXPECT_TRUE(is_close(result, want.output));
  EXPECT_EQ(gemm.c.type, DataType::kFloat32);
}

TEST_F(PointwiseGemm, GivesTheDataGradient) {
  Values result(want.input.shape);
  const Gemm gemm = gemm_of(device::ConvBackwardData{
      {}, tensor_of(want.output_gradient), tensor_of(want.kernel), tensor_of(result)});
  multiply(gemm);
  EXPECT_TRUE(is_close(result, want.input_gradient));
  EXPECT_EQ(gemm.c.type, DataType::kFloat16);
}

TEST_F(PointwiseGemm, GivesTheWeightGradient) {
  Values result(want.kernel.shape);
  const Gemm gemm = gemm_of(device::ConvBackwardWeights{{},
                                                        tensor_of(want.input),
                                                        tensor_of(want.output_gradient),
                                                        tensor_of(result, DataType::kFloat32)});
  multiply(gemm);
  EXPECT_TRUE(is_close(result, want.kernel_gradient));
  EXPECT_EQ(gemm.c.type, DataType::kFloat32);
}

}  // namespace
}  // namespace dnv2::backend_cuda
