#include <gtest/gtest.h>

#include <vector>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

using Rearranging = Fixture;

TEST_P(Rearranging, PadsAndCropsAnyChannels) {
  for (const int channels : {3, 16}) {
    const Values values = random_values(random(), {2, 4, 5, channels}, type());
    Values want({2, 7, 6, channels});
    for_each_element(values.shape, [&](int image, int y, int x, int c) {
      want.at(image, y + 2, x + 1, c) = values.at(image, y, x, c);
    });

    const device::Tensor padded = output(want.shape);
    run(device::ShiftPixels{2, 1, input(values), padded});
    EXPECT_EQ(read(padded).data, want.data);

    const device::Tensor cropped = output(values.shape);
    run(device::ShiftPixels{-2, -1, input(want), cropped});
    EXPECT_EQ(read(cropped).data, values.data);
  }
}

TEST_P(Rearranging, UpsamplesAndSumsTheGradient) {
  const Values small = random_values(random(), {2, 3, 5, 16}, type());
  const Values gradient = random_values(random(), {2, 6, 10, 16}, type());
  Values large(gradient.shape);
  Values sums(small.shape);
  for_each_element(large.shape, [&](int image, int y, int x, int c) {
    large.at(image, y, x, c) = small.at(image, y / 2, x / 2, c);
    sums.at(image, y / 2, x / 2, c) += gradient.at(image, y, x, c);
  });

  const device::UpsampleForward forward{input(small), output(large.shape)};
  run(forward);
  EXPECT_EQ(read(forward.output).data, large.data);
  const device::UpsampleBackward backward{input(gradient), output(small.shape)};
  run(backward);
  EXPECT_TRUE(is_close(read(backward.input_gradient), sums, type()));
}

TEST_P(Rearranging, CopiesChannelsAndLeavesTheOthers) {
  const Values values = random_values(random(), {2, 3, 5, 16}, type());
  Values want = random_values(random(), {2, 3, 5, 24}, type());
  const device::Tensor result = input(want, type(), Access::kWrite);
  for_each_element({2, 3, 5, 14}, [&](int image, int y, int x, int c) {
    want.at(image, y, x, 5 + c) = c < 13 ? values.at(image, y, x, 3 + c) : 0;
  });

  run(device::CopyChannels{.input = input(values),
                           .first_input = 3,
                           .output = result,
                           .first_output = 5,
                           .count = 13,
                           .zeros = 1});
  EXPECT_EQ(read(result).data, want.data);
}

DNV2_RUN_ON_EVERY_SUBJECT(Rearranging);

}  // namespace
}  // namespace dnv2::conformance
