#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "compute/conformance/fixture.h"
#include "compute/conformance/reference_convolution.h"
#include "compute/conformance/reference_norm.h"

namespace dnv2::conformance {
namespace {

using device::DataType;

class Convolutions : public Fixture {
 protected:
  void SetUp() override {
    Fixture::SetUp();
    if (IsSkipped() || type() == DataType::kFloat32 || type() == backend().narrow_type()) return;
    GTEST_SKIP() << backend().description() << " has no " << name_of(type()) << " convolutions";
  }

  void check_forward(const ConvolutionCase& want, Window window, DataType output_type) {
    const device::Tensor result = output(want.output.shape, output_type);
    run(device::ConvForward{window, input(want.input), input(want.kernel), result});
    EXPECT_TRUE(is_close(read(result), want.output, output_type, GetParam().convolution_error));
  }

  void check_data_gradient(const ConvolutionCase& want, Window window) {
    const device::Tensor result = output(want.input.shape);
    run(device::ConvBackwardData{window, input(want.output_gradient), input(want.kernel), result});
    EXPECT_TRUE(is_close(read(result), want.input_gradient, type(), GetParam().convolution_error));
  }

  void check_weight_gradient(const ConvolutionCase& want, Window window) {
    const device::Tensor result =
        output(want.kernel.shape, backend().kernel_gradient_type(window, type()));
    run(device::ConvBackwardWeights{window, input(want.input), input(want.output_gradient),
                                    result});
    EXPECT_TRUE(
        is_close(read(result), want.kernel_gradient, result.type, GetParam().convolution_error));
  }

  // Checks a FoldedConv that has a bias, moving statistics and an activation.
  void check_folded(device::Shape shape, int filters, Window window, bool has_residual,
                    Activation activation = Activation::kRelu) {
    const ConvolutionCase conv(random(), type(), shape, filters, window);
    const auto vector = [&](double low, double high) {
      return random_values(random(), vector_shape(filters), DataType::kFloat32, low, high);
    };
    const Values bias = vector(-1, 1);
    const Values gamma = vector(-1, 1);
    const Values beta = vector(-1, 1);
    const Values mean = vector(-1, 1);
    const Values variance = vector(1, 4);
    const Values residual =
        has_residual ? random_values(random(), conv.output.shape, type()) : Values();
    constexpr float kEpsilon = 1e-3F;

    Values want = conv.output;
    for (std::size_t i = 0; i < want.data.size(); ++i) {
      const std::size_t c = i % filters;
      const double normal =
          (want.data[i] + bias.data[c] - mean.data[c]) / std::sqrt(variance.data[c] + kEpsilon);
      const double sum = gamma.data[c] * normal + beta.data[c];
      want.data[i] = activate(activation, sum + (has_residual ? residual.data[i] : 0));
    }
    if (activation == Activation::kRelu6) {
      ASSERT_GT(std::ranges::count(want.data, 6.0), 0);
    }

    float* coefficients = output_floats(device::kCoefficientsPerChannel * filters);
    run(device::NormStatistics{.statistics = device::Statistics::kMoving,
                               .channels = filters,
                               .epsilon = kEpsilon,
                               .bias = floats(bias),
                               .gamma = floats(gamma),
                               .beta = floats(beta),
                               .moving_mean = floats(mean),
                               .moving_variance = floats(variance),
                               .coefficients = coefficients});
    const device::Tensor result = output(want.shape);
    run(device::FoldedConv{{window, input(conv.input), input(conv.kernel), result},
                           activation,
                           coefficients,
                           input(residual)});
    EXPECT_TRUE(is_close(read(result), want, type(), GetParam().convolution_error));
  }

  void check_all_passes(device::Shape shape, int filters, Window window) {
    const ConvolutionCase want(random(), type(), shape, filters, window);
    check_forward(want, window, type());
    check_data_gradient(want, window);
    check_weight_gradient(want, window);
  }
};

TEST_P(Convolutions, ThreeByThree) { check_all_passes({2, 7, 9, 16}, 24, {3, 1, 1}); }

TEST_P(Convolutions, FiveByFive) { check_all_passes({2, 7, 9, 16}, 32, {5, 1, 2}); }

TEST_P(Convolutions, PointwiseOnOnePixelEach) { check_all_passes({3, 1, 1, 40}, 8, {1, 1, 0}); }

// With stride 2, no window reads the padding after an even-sized side, but one does after an odd
// one.
TEST_P(Convolutions, StridedOnMixedParity) { check_all_passes({3, 12, 17, 24}, 8, {3, 2, 1}); }

// Three quarters of the data gradient are zeros, which must be written too.
TEST_P(Convolutions, StridedShortcut) { check_all_passes({2, 9, 10, 16}, 40, {1, 2, 0}); }

TEST_P(Convolutions, Pointwise) { check_all_passes({3, 5, 7, 40}, 16, {1, 1, 0}); }

TEST_P(Convolutions, PointwiseOnManyPixels) { check_all_passes({2, 61, 67, 16}, 8, {1, 1, 0}); }

TEST_P(Convolutions, WideEnoughForTensorCores) { check_all_passes({2, 6, 7, 64}, 128, {3, 1, 1}); }

TEST_P(Convolutions, WindowLargerThanTheInput) { check_all_passes({1, 1, 2, 8}, 8, {3, 1, 1}); }

// The input is large enough that the CPU backend unfolds it into patches (im2col) in several
// chunks.
TEST_P(Convolutions, StridedOnManyPixels) { check_all_passes({2, 131, 127, 8}, 8, {3, 2, 1}); }

TEST_P(Convolutions, FoldTheirNorms) {
  check_folded({2, 18, 21, backend().image_channels(3)}, 16, {7, 2, 3}, /*has_residual=*/false);
  check_folded({2, 7, 9, 16}, 24, {3, 1, 1}, /*has_residual=*/true);
  check_folded({2, 9, 10, 16}, 40, {1, 2, 0}, /*has_residual=*/false);
  check_folded({3, 5, 7, 40}, 16, {1, 1, 0}, /*has_residual=*/true);
  check_folded({1, 6, 7, 512}, 32, {1, 1, 0}, /*has_residual=*/true, Activation::kRelu6);
  check_folded({2, 7, 9, 16}, 24, {3, 1, 1}, /*has_residual=*/false, Activation::kLeakyRelu);
  check_folded({3, 1, 1, 40}, 16, {1, 1, 0}, /*has_residual=*/false, Activation::kSwish);
}

TEST_P(Convolutions, HeadWritesFloats) {
  const ConvolutionCase want(random(), type(), {2, 3, 5, 72}, 16, {});
  check_forward(want, {}, DataType::kFloat32);
}

TEST_P(Convolutions, StemReadsColourAndGreyImages) {
  for (const auto& [channels, window] :
       {std::pair{3, Window{7, 2, 3}}, {1, {7, 2, 3}}, {3, {3, 1, 1}}, {3, {3, 2, 0}}}) {
    const device::Shape shape{2, 18, 21, backend().image_channels(channels)};
    const ConvolutionCase want(random(), type(), shape, 16, window);
    check_forward(want, window, type());
    check_weight_gradient(want, window);
  }
}

// A backend may share one plan between equal shapes, and may move its workspace as it grows.
TEST_P(Convolutions, StaysBoundWhileOthersArePrepared) {
  const Window window{3, 1, 1};
  const ConvolutionCase first(random(), type(), {1, 5, 6, 8}, 8, window);
  const device::Tensor result =
      output(first.kernel.shape, backend().kernel_gradient_type(window, type()));
  const device::PreparedOperation prepared = prepare(device::ConvBackwardWeights{
      window, input(first.input), input(first.output_gradient), result});

  check_all_passes({1, 5, 6, 8}, 8, window);
  check_all_passes({2, 9, 9, 32}, 32, window);
  prepared();
  prepared();  // a second run must overwrite the output, not add to it

  EXPECT_TRUE(
      is_close(read(result), first.kernel_gradient, result.type, GetParam().convolution_error));
}

DNV2_RUN_ON_EVERY_SUBJECT(Convolutions);

// Convolutions large enough for the CPU's Winograd path, which needs no 16-bit instructions.
class LargeConvolutions : public Convolutions {
 protected:
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): the parent would skip.
  void SetUp() override { Fixture::SetUp(); }
};

TEST_P(LargeConvolutions, EndInPartsOfTiles) { check_all_passes({2, 14, 17, 40}, 32, {3, 1, 1}); }

TEST_P(LargeConvolutions, TakeSeveralLotsOfTiles) {
  check_all_passes({1, 41, 43, 32}, 32, {3, 1, 1});
}

TEST_P(LargeConvolutions, AreWideOnOneRow) { check_all_passes({32, 1, 3, 256}, 32, {3, 1, 1}); }

TEST_P(LargeConvolutions, FoldTheirNorms) {
  check_folded({2, 14, 17, 32}, 40, {3, 1, 1}, /*has_residual=*/true);
  check_folded({2, 14, 17, 64}, 40, {3, 1, 1}, /*has_residual=*/false, Activation::kRelu6);
}

DNV2_RUN_ON_EVERY_SUBJECT(LargeConvolutions);

}  // namespace
}  // namespace dnv2::conformance
