#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

class WholeImages : public Fixture {
 protected:
  static constexpr int kDropImages = 2000;
  static constexpr float kDropRate = 0.2F;

  // Runs DropImages, returns which images were dropped, and checks that the rest were scaled up.
  std::vector<bool> drop(std::uint32_t salt) {
    std::vector<device::ImageWarp> warps(kDropImages);
    for (int image = 0; image < kDropImages; ++image) warps[image].noise = image;
    const Values values = random_values(random(), {kDropImages, 1, 2, 8}, type(), 1, 2);
    const device::Tensor result = output(values.shape);
    run(device::DropImages{array(warps), salt, kDropRate, input(values), result});

    const Values got = read(result);
    std::vector<bool> dropped(kDropImages);
    Values want(values.shape);
    for_each_element(values.shape, [&](int image, int y, int x, int c) {
      dropped[image] = got.at(image, 0, 0, 0) == 0;
      if (!dropped[image]) want.at(image, y, x, c) = values.at(image, y, x, c) / (1 - kDropRate);
    });
    EXPECT_TRUE(is_close(got, want, type()));
    return dropped;
  }
};

TEST_P(WholeImages, AreSummed) {
  // In turn, these shapes have one pixel, leave the last partial sum with fewer terms than the
  // others, and need several reduction passes.
  for (const device::Shape shape : {device::Shape{3, 1, 1, 8}, {3, 5, 7, 24}, {2, 35, 33, 8}}) {
    for (const bool is_weighted : {false, true}) {
      const Values values = random_values(random(), shape, type());
      const Values weights = is_weighted ? random_values(random(), shape, type()) : Values();
      Values want({shape.batch, 1, 1, shape.channels});
      for_each_element(shape, [&](int image, int y, int x, int c) {
        want.at(image, 0, 0, c) +=
            0.25 * values.at(image, y, x, c) * (is_weighted ? weights.at(image, y, x, c) : 1);
      });
      const device::Tensor result = output(want.shape);
      run(device::SumImages{input(values), input(weights), 0.25F, result});
      EXPECT_TRUE(is_close(read(result), want, type()));
    }
  }
}

TEST_P(WholeImages, AreScaled) {
  const device::Shape shape{3, 5, 7, 24};
  for (const bool has_input : {false, true}) {
    const Values values = has_input ? random_values(random(), shape, type()) : Values();
    const Values factors = random_values(random(), {3, 1, 1, 24}, type());
    Values want(shape);
    for_each_element(shape, [&](int image, int y, int x, int c) {
      want.at(image, y, x, c) =
          3 * factors.at(image, 0, 0, c) * (has_input ? values.at(image, y, x, c) : 1);
    });
    const device::Tensor result = output(shape);
    run(device::ScaleImages{input(values), input(factors), 3, result});
    EXPECT_TRUE(is_close(read(result), want, type()));
  }
}

TEST_P(WholeImages, AreDroppedAtTheRateAndApartInEachLayer) {
  const std::vector<bool> first = drop(7);
  const std::vector<bool> second = drop(8);
  EXPECT_EQ(drop(7), first);
  int both = 0;
  for (int image = 0; image < kDropImages; ++image) both += first[image] && second[image] ? 1 : 0;
  // The tolerances are three standard deviations.
  EXPECT_NEAR(std::ranges::count(first, true), kDropRate * kDropImages, 54);
  EXPECT_NEAR(both, kDropRate * kDropRate * kDropImages, 27);
}

DNV2_RUN_ON_EVERY_SUBJECT(WholeImages);

}  // namespace
}  // namespace dnv2::conformance
