#include "data/loader/crops.h"

#include <gmock/gmock.h>

#include <set>

namespace dnv2::loader {
namespace {

TEST(Crops, StayInTheFrameAndShowTheirFocusAnywhere) {
  const Box object{900, 20, 930, 50};
  const data::Frame frame{.size = {2000, 90}, .boxes = {{0, object}, {1, {10, 10, 40, 40}}}};
  Random random(1);
  std::set<float> places;
  for (int trial = 0; trial < 500; ++trial) {
    const auto [region, part] = draw_crop(frame, {128, 128}, object, random);
    ASSERT_EQ(region.box().clipped_to(frame.size), region.box());
    ASSERT_EQ(part.size, (Size{128, 90}));
    ASSERT_THAT(part.boxes, testing::ElementsAre(LabelledBox{0, object.moved_by(-region.left, 0)}));
    places.insert(part.boxes[0].box.x1);
  }
  EXPECT_GT(places.size(), 90);
}

TEST(Crops, ClipTheirLabelsAndDropSlivers) {
  const data::Frame frame{.size = {200, 100},
                          .boxes = {{0, {80, 0, 120, 10}}, {1, {95, 20, 135, 30}}}};
  Random random(1);
  EXPECT_THAT(draw_crop(frame, {100, 100}, Box{0, 0, 100, 100}, random).part.boxes,
              testing::ElementsAre(LabelledBox{0, {80, 0, 100, 10}}));
}

}  // namespace
}  // namespace dnv2::loader
