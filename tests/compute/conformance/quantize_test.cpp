#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

using device::DataType;

// Zeroes values that lie almost halfway between two INT8 levels, which fp32 could round either way.
void clear_of_ties(Values& values, double step) {
  for (double& value : values.data) {
    if (std::abs(std::abs(std::remainder(value / step, 1)) - 0.5) < 1e-3) value = 0;
  }
}

Values in_int8(Values values, double step) {
  for (double& value : values.data)
    value = std::clamp(std::nearbyint(value / step), -128.0, 127.0) * step;
  return values;
}

class Quantizers : public Fixture {
 protected:
  device::Quantize fixed(const Values& values, float range) {
    return {input(values), output(values.shape), array(std::vector{range})};
  }

  device::Quantize learning(const Values& values, float range, int updates) {
    device::Quantize op = fixed(values, range);
    op.state = array(std::vector{device::StepState{.updates = updates}});
    op.staged_range = output_floats(1);
    return op;
  }
};

TEST_P(Quantizers, TiesGoToEvenAndBothEndsClamp) {
  Values values(vector_shape(8));
  values.data = {0.5, 1.5, 2.5, -0.5, -1.5, 127.5, -128, -200};
  const device::Quantize op = fixed(values, 127);
  run(op);
  EXPECT_EQ(read(op.output).data, (std::vector<double>{0, 2, 2, 0, -2, 127, -128, -128}));
}

TEST_P(Quantizers, AnImageNeedNotFillItsLastGroup) {
  Values values = random_values(random(), {1, 9, 11, 3}, type(), 0, 0.9);
  values.data.back() = 1;
  clear_of_ties(values, 1.0 / 127);
  const device::Quantize op = learning(values, 6, /*updates=*/0);
  run(op);
  EXPECT_EQ(read_one(op.staged_range), 1) << "the first step forgets the stored range";
  EXPECT_TRUE(is_close(read(op.output), in_int8(values, 1.0 / 127), type()));
}

TEST_P(Quantizers, TheRangeIsTaosCorrectedMovingAverage) {
  double average = 0;
  float range = 6;
  int step = 0;
  for (const double extreme : {-3.0, 8.0, -1.5}) {
    average = 0.999 * average + 0.001 * std::abs(extreme);
    const double want = average / (1 - std::pow(0.999, step + 1));
    // The tensor is large enough that finding its largest magnitude takes several reduction passes.
    Values values = random_values(random(), {2, 23, 19, 24}, type());
    clear_of_ties(values, want / 127);
    values.data[9'001 * step + 7] = extreme;

    const device::Quantize op = learning(values, range, step++);
    run(op);
    range = read_one(op.staged_range);
    EXPECT_NEAR(range, want, kFloatError * want);
    EXPECT_TRUE(is_close(read(op.output), in_int8(values, want / 127), type()));
  }
}

TEST_P(Quantizers, ZerosStayZeros) {
  const Values zeros(vector_shape(16));
  const device::Quantize op = learning(zeros, 6, /*updates=*/0);
  const device::QuantizeWeights weights{input(zeros, DataType::kFloat32), output(zeros.shape)};
  run(op);
  run(weights);
  EXPECT_EQ(read(op.output).data, zeros.data);
  EXPECT_EQ(read(weights.output).data, zeros.data);
}

// Clamping to INT8 must not hide a NaN or an infinity from the check that skips a diverged step.
TEST_P(Quantizers, WhatIsNotFiniteSpoilsTheStagedRange) {
  for (const double bad : {std::numeric_limits<double>::quiet_NaN(), -HUGE_VAL}) {
    Values values = random_values(random(), {2, 23, 19, 24}, type());
    values.data[10'003] = bad;
    const device::Quantize op = learning(values, 6, /*updates=*/5);
    run(op);
    EXPECT_FALSE(std::isfinite(read_one(op.staged_range)));
  }
}

TEST_P(Quantizers, AKernelGetsTheLeastStepThatClampsNothing) {
  for (const auto [extreme, step] : {std::array{2.0, 2.0 / 127}, std::array{-2.0, 2.0 / 128}}) {
    Values kernel = random_values(random(), {40, 3, 3, 24}, DataType::kFloat32);
    clear_of_ties(kernel, step);
    kernel.data[8'500] = extreme;
    const device::QuantizeWeights op{input(kernel, DataType::kFloat32), output(kernel.shape)};
    run(op);
    EXPECT_TRUE(is_close(read(op.output), in_int8(kernel, step), type()));
  }
}

TEST_P(Quantizers, RanksGetTheirMaximaFromASum) {
  const std::array<std::vector<float>, 3> offers = {{{1, 5}, {4, 2}, {3, 6}}};
  std::vector<float> sum(6);
  for (int rank = 0; rank < 3; ++rank) {
    const device::OfferValues op{array(offers[rank]), rank, {3, 2, output_floats(6)}};
    run(op);
    const Values rows = read(op.table.rows);
    for (int i = 0; i < 6; ++i) sum[i] += static_cast<float>(rows.data[i]);
  }
  EXPECT_EQ(sum, (std::vector<float>{1, 5, 4, 2, 3, 6}));
  const device::TakeMaxima op{{3, 2, array(sum)}, output_floats(2)};
  run(op);
  EXPECT_EQ(read(op.maxima).data, (std::vector<double>{4, 6}));
}

DNV2_RUN_ON_EVERY_SUBJECT(Quantizers);

}  // namespace
}  // namespace dnv2::conformance
