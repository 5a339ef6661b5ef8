#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

using Carries = Fixture;

TEST_P(Carries, AddsAndLeavesZerosEvenWhereThereWasNoNumber) {
  constexpr int kGroups = 70;
  const device::Shape shape = vector_shape(kGroups * device::kChannelGroup);
  Values from = random_values(random(), shape, device::DataType::kFloat32);
  from.data[9] = std::nan("");
  const Values to = random_values(random(), shape, device::DataType::kFloat32);

  const device::Carry op{kGroups, floats(from, Access::kWrite), floats(to, Access::kWrite)};
  run(op);
  EXPECT_EQ(read(op.from).data, Values(shape).data);
  const std::vector<double> sums = read(op.to).data;
  EXPECT_TRUE(std::isnan(sums[9]));
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (i == 9) continue;
    ASSERT_EQ(sums[i], static_cast<float>(from.data[i] + to.data[i])) << "element " << i;
  }
}

DNV2_RUN_ON_EVERY_SUBJECT(Carries);

}  // namespace
}  // namespace dnv2::conformance
