#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

struct Pooled {
  Values output;
  Values input_gradient;
};

// Returns the indices of the elements under a window, row by row, with nullopt for padding.
std::vector<std::optional<std::size_t>> taps_of(const Values& input, Window window, int image,
                                                int y, int x, int channel) {
  std::vector<std::optional<std::size_t>> taps;
  for (int tap = 0; tap < window.size * window.size; ++tap) {
    const int input_y = y * window.stride + tap / window.size - window.padding;
    const int input_x = x * window.stride + tap % window.size - window.padding;
    taps.emplace_back();
    if (input.contains(input_y, input_x))
      taps.back() = input.index(image, input_y, input_x, channel);
  }
  return taps;
}

Pooled reference_pool(PoolKind kind, Window window, const Values& input,
                      const Values& output_gradient) {
  Pooled result{Values(output_gradient.shape), Values(input.shape)};
  const auto value_at = [&](std::optional<std::size_t> tap) { return tap ? input.data[*tap] : 0; };
  for_each_element(output_gradient.shape, [&](int image, int y, int x, int channel) {
    auto taps = taps_of(input, window, image, y, x, channel);
    if (kind == PoolKind::kMax) taps = {*std::ranges::max_element(taps, {}, value_at)};
    const double share = 1.0 / static_cast<double>(taps.size());
    for (const auto tap : taps) {
      result.output.at(image, y, x, channel) += share * value_at(tap);
      if (tap) result.input_gradient.data[*tap] += share * output_gradient.at(image, y, x, channel);
    }
  });
  return result;
}

class Pools : public Fixture {
 protected:
  void check(PoolKind kind, Window window, const Values& values) {
    device::Shape shape = values.shape;
    shape.height = window.output_extent(shape.height);
    shape.width = window.output_extent(shape.width);
    const Values gradient = random_values(random(), shape, type());
    const Pooled want = reference_pool(kind, window, values, gradient);

    device::PoolForward forward{kind, window, input(values), output(shape)};
    run(forward);
    EXPECT_TRUE(is_close(read(forward.output), want.output, type()));

    if (kind == PoolKind::kMax) {
      forward.output = output(shape);
      forward.winners = array(std::vector<std::uint8_t>(shape.elements(), 0xff), Access::kWrite);
      run(forward);
      EXPECT_EQ(read(forward.output).data, want.output.data);
    }

    const device::Tensor result = output(values.shape);
    run(device::PoolBackward{kind, window, forward.winners, input(gradient), result});
    EXPECT_TRUE(is_close(read(result), want.input_gradient, type()));
  }

  void check_windows(PoolKind kind) {
    // In turn, these windows overlap, leave the last row uncovered, have stride 1, leave gaps, and
    // are taller than the input.
    for (const Window window : {Window{3, 2, 1}, {2, 2, 0}, {3, 1, 1}, {2, 3, 0}, {7, 7, 3}}) {
      SCOPED_TRACE(testing::Message() << window.size << " by " << window.stride);
      check(kind, window, random_values(random(), {2, 5, 12, 16}, type()));
    }
  }
};

TEST_P(Pools, Max) { check_windows(PoolKind::kMax); }

TEST_P(Pools, AverageCountsThePadding) { check_windows(PoolKind::kAverage); }

TEST_P(Pools, PaddingBeatsNegativeValues) {
  check(PoolKind::kMax, {3, 2, 1}, random_values(random(), {1, 7, 8, 8}, type(), -2, -1));
}

TEST_P(Pools, FirstOfEqualMaximaTakesTheGradient) {
  Values values({2, 7, 8, 8});
  for (double& value : values.data) value = static_cast<double>(random().integer(-2, 1));
  check(PoolKind::kMax, {3, 2, 1}, values);
}

DNV2_RUN_ON_EVERY_SUBJECT(Pools);

}  // namespace
}  // namespace dnv2::conformance
