#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

using device::DataType;

class Conversions : public Fixture {
 protected:
  Values converted(const Values& values, DataType from, DataType to) {
    const device::Tensor result = output(values.shape, to);
    run(device::Convert{input(values, from), result});
    return read(result);
  }
};

TEST_P(Conversions, NarrowingRoundsToNearestEven) {
  Values values = random_values(random(), {2, 3, 47, 24}, DataType::kFloat32, -4, 4);
  // Rounding ties in fp16 and in bf16, then values that are subnormal or too large in fp16.
  const std::array edges{1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, 1 + 0x3p-8, 0x3p-25, 65520.0, -1e6};
  std::ranges::copy(edges, values.data.begin());
  Values want = values;
  for (double& value : want.data) value = round_to(type(), value);

  EXPECT_EQ(converted(values, DataType::kFloat32, type()).data, want.data);
}

TEST_P(Conversions, WideningIsExact) {
  const Values values = random_values(random(), {3, 5, 7, 16}, type(), -100, 100);
  EXPECT_EQ(converted(values, type(), DataType::kFloat32).data, values.data);
}

// Conversions must keep infinities and NaNs, or the update would miss an overflow and fail to lower
// the loss scale.
TEST_P(Conversions, KeepWhatIsNotFinite) {
  Values values(vector_shape(8));
  values.data[1] = -std::numeric_limits<double>::infinity();
  values.data[2] = std::numeric_limits<double>::quiet_NaN();

  const Values narrow = converted(values, DataType::kFloat32, type());
  const Values wide = converted(narrow, type(), DataType::kFloat32);

  EXPECT_EQ(wide.data[1], values.data[1]);
  EXPECT_TRUE(std::isnan(wide.data[2]));
}

TEST_P(Conversions, WidenTheChosenGroupsAndNoOthers) {
  constexpr int kGroups = 300;
  const device::Shape shape = vector_shape(kGroups * device::kChannelGroup);
  const Values narrow = random_values(random(), shape, type());
  const Values before = random_values(random(), shape, DataType::kFloat32);
  std::vector<std::uint8_t> is_chosen(kGroups);
  std::ranges::generate(is_chosen, [&] { return random().chance(0.5); });
  Values want = before;
  for (std::size_t i = 0; i < want.data.size(); ++i) {
    if (is_chosen[i / device::kChannelGroup]) want.data[i] = narrow.data[i];
  }

  float* wide = floats(before, Access::kWrite);
  run(device::Widen{kGroups, array(is_chosen), input(narrow).data, type(), wide});

  EXPECT_EQ(read(wide).data, want.data);
}

TEST_P(Conversions, NoiseIsUniformAndFollowsItsSeed) {
  const auto noise = [&](std::uint32_t seed) {
    const device::Tensor result = output({2, 15, 17, 24});
    run(device::FillNoise{seed, result});
    return read(result).data;
  };
  std::vector<double> values = noise(1);
  EXPECT_EQ(values, noise(1));
  EXPECT_NE(values, noise(2));

  std::ranges::sort(values);
  for (const double fraction : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    EXPECT_NEAR(values[fraction * (values.size() - 1)], 2 * fraction - 1, 0.03);
  }
}

DNV2_RUN_ON_EVERY_SUBJECT(Conversions);

}  // namespace
}  // namespace dnv2::conformance
