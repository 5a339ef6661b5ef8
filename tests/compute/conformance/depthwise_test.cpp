#include <gtest/gtest.h>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

class Depthwise : public Fixture {
 protected:
  void check(device::Shape shape, device::DepthwiseWindow window, Size output_size) {
    const Values values = random_values(random(), shape, type());
    const Values kernel =
        random_values(random(), {1, window.size, window.size, shape.channels}, type());
    const Values gradient = random_values(
        random(), {shape.batch, output_size.height, output_size.width, shape.channels}, type());
    Values want(gradient.shape);
    Values want_of_input(shape);
    Values want_of_kernel(kernel.shape);
    for_each_element(want.shape, [&](int image, int y, int x, int c) {
      for (int row = 0; row < window.size; ++row) {
        for (int column = 0; column < window.size; ++column) {
          const int in_y = y * window.stride + row - window.top;
          const int in_x = x * window.stride + column - window.left;
          if (!values.contains(in_y, in_x)) continue;
          const double value = values.at(image, in_y, in_x, c);
          const double weight = kernel.at(0, row, column, c);
          want.at(image, y, x, c) += value * weight;
          want_of_input.at(image, in_y, in_x, c) += gradient.at(image, y, x, c) * weight;
          want_of_kernel.at(0, row, column, c) += gradient.at(image, y, x, c) * value;
        }
      }
    });

    const device::Tensor result = output(want.shape);
    run(device::DepthwiseForward{window, input(values), input(kernel), result});
    EXPECT_TRUE(is_close(read(result), want, type()));

    const device::Tensor of_input = output(shape);
    run(device::DepthwiseBackwardData{window, input(gradient), input(kernel), of_input});
    EXPECT_TRUE(is_close(read(of_input), want_of_input, type()));

    const device::Tensor of_kernel = output(kernel.shape, device::DataType::kFloat32);
    run(device::DepthwiseBackwardWeights{window, input(values), input(gradient), of_kernel});
    EXPECT_TRUE(is_close(read(of_kernel), want_of_kernel));
  }
};

TEST_P(Depthwise, ThreeByThree) { check({2, 7, 9, 24}, {3, 1, 1, 1}, {9, 7}); }

TEST_P(Depthwise, StridedOnMixedParity) { check({3, 12, 17, 8}, {3, 2, 1, 1}, {9, 6}); }

// This is how EfficientNet pads an even height and an odd width.
TEST_P(Depthwise, PaddedUnevenly) { check({2, 8, 7, 16}, {5, 2, 1, 2}, {4, 4}); }

TEST_P(Depthwise, WindowLargerThanTheInput) { check({2, 1, 2, 8}, {5, 1, 2, 2}, {2, 1}); }

// Some input pixels fall between the windows, and some windows cover only padding.
TEST_P(Depthwise, WithGapsAndWideBorders) { check({1, 7, 8, 8}, {2, 3, 4, 0}, {5, 6}); }

TEST_P(Depthwise, SumsInSeveralPasses) { check({2, 35, 130, 8}, {3, 1, 1, 1}, {130, 35}); }

// A CPU thread takes 32 channels at once, if it can.
TEST_P(Depthwise, Wide) { check({2, 6, 7, 64}, {5, 2, 2, 1}, {3, 3}); }

DNV2_RUN_ON_EVERY_SUBJECT(Depthwise);

}  // namespace
}  // namespace dnv2::conformance
