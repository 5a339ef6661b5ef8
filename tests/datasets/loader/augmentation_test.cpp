#include "data/loader/augmentation.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <numbers>

#include "base/log.h"
#include "data/loader/boxes.h"

namespace dnv2::loader {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Size kInput{64, 32};
constexpr spec::Augmentation kEveryAugmentation{.preprocessing = {.output_size = kInput},
                                                .spatial = {.hflip_probability = 0.5,
                                                            .vflip_probability = 0.25,
                                                            .zoom_min = 0.5,
                                                            .zoom_max = 2,
                                                            .translate_max_x = 4.9,
                                                            .translate_max_y = 2,
                                                            .rotate_rad_max = 0.5,
                                                            .rotate_probability = 0.75},
                                                .color = {.color_shift_stddev = 0.1,
                                                          .hue_rotation_max = 30,
                                                          .saturation_shift_max = 0.25,
                                                          .contrast_scale_max = 0.5}};

class ManyDraws : public testing::Test {
 protected:
  ManyDraws() {
    for (std::size_t sample = 0; sample < 4000; ++sample) {
      draws.push_back(draw_augmentation(kEveryAugmentation, 42, {3, sample}));
    }
  }

  double share(const auto& predicate) const {
    return static_cast<double>(std::ranges::count_if(draws, predicate)) / draws.size();
  }

  // Expects a field of the draws to stay within the range, and to come near both of its ends.
  void expect_range(const auto& field, double low, double high) const {
    const auto [least, most] = std::ranges::minmax(draws, {}, field);
    const double slack = (high - low) / 50;
    EXPECT_THAT(std::invoke(field, least), AllOf(testing::Ge(low), testing::Lt(low + slack)));
    EXPECT_THAT(std::invoke(field, most), AllOf(testing::Le(high), testing::Gt(high - slack)));
  }

  std::vector<Draws> draws;
};

TEST_F(ManyDraws, FillTheirRanges) {
  expect_range(&Draws::rotation, -0.5, 0.5);
  expect_range(&Draws::zoom, 0.5, 2);
  expect_range([](const Draws& d) { return d.zoom_origin_x / (64 - 64 / d.zoom); }, 0, 1);
  expect_range([](const Draws& d) { return d.zoom_origin_y / (32 - 32 / d.zoom); }, 0, 1);
  expect_range(&Draws::translate_x, -4, 4);
  expect_range(&Draws::translate_y, -2, 2);
  expect_range(&Draws::contrast, -0.5, 0.5);
  expect_range(&Draws::hue, -30, 30);
  expect_range(&Draws::saturation, 0.75, 1.25);
  expect_range(&Draws::brightness, -0.2F, 0.2F);
}

TEST_F(ManyDraws, FollowTheirProbabilities) {
  EXPECT_NEAR(share(&Draws::hflip), 0.5, 0.03);
  EXPECT_NEAR(share(&Draws::vflip), 0.25, 0.03);
  EXPECT_NEAR(share([](const Draws& d) { return d.rotation != 0; }), 0.75, 0.03);
}

TEST_F(ManyDraws, DependOnSeedEpochAndSampleAlone) {
  EXPECT_EQ(draws[7], draw_augmentation(kEveryAugmentation, 42, {3, 7}));
  EXPECT_NE(draws[7], draw_augmentation(kEveryAugmentation, 43, {3, 7}));
  EXPECT_NE(draws[7], draw_augmentation(kEveryAugmentation, 42, {4, 7}));
  EXPECT_NE(draws[7], draws[8]);
}

TEST(Draws, CenteredZoomsKeepTheCentreAndGrowAsOftenAsTheyShrink) {
  const spec::Augmentation zooms{
      .preprocessing = {.output_size = kInput},
      .spatial = {.zoom_min = 0.5, .zoom_max = 2, .zooming = spec::Zooming::kCentered}};
  int shrunk = 0;
  for (std::size_t sample = 0; sample < 1000; ++sample) {
    const Draws draws = draw_augmentation(zooms, 42, {0, sample});
    const Box center = to_network(make_warp(zooms, kInput, kInput, draws), {32, 16, 32, 16});
    ASSERT_NEAR(center.x1, 32, 1e-4);
    ASSERT_NEAR(center.y1, 16, 1e-4);
    shrunk += draws.zoom > 1 ? 1 : 0;
  }
  EXPECT_NEAR(shrunk, 500, 50);
}

TEST(Draws, ChangeNothingWithoutSettings) {
  EXPECT_EQ(draw_augmentation({.preprocessing = {.output_size = kInput}}, 42, {}), Draws{});
}

TEST(Canvas, HoldsTheInputAndEveryFrame) {
  const std::vector<data::Frame> frames{{.size = {100, 10}}, {.size = {20, 30}}};
  EXPECT_EQ(canvas_size({.output_size = kInput}, frames), (Size{100, 32}));
  EXPECT_EQ(canvas_size({.output_size = kInput, .auto_resize = true}, frames), kInput);
}

TEST(Boxes, FollowAVerticalFlip) {
  const auto warp = make_warp(kEveryAugmentation, kInput, kInput, {.vflip = true});
  EXPECT_EQ(to_network(warp, {4, 2, 10, 8}), (Box{4, 24, 10, 30}));
}

TEST(Boxes, GrowToHoldARotatedSquare) {
  const auto warp =
      make_warp(kEveryAugmentation, kInput, kInput, {.rotation = std::numbers::pi / 4});
  const Box box = to_network(warp, {27, 11, 37, 21});
  EXPECT_NEAR(box.width(), 10 * std::numbers::sqrt2, 1e-4);
  EXPECT_NEAR(box.height(), 10 * std::numbers::sqrt2, 1e-4);
}

TEST(Boxes, MapWithoutAnImageAndUnclipped) {
  const spec::Preprocessing resized{.output_size = kInput, .auto_resize = true};
  EXPECT_EQ(to_network(resized, {128, 128}, {8, 8, 200, 40}), (Box{4, 2, 100, 10}));
}

TEST(Boxes, MeetTheMinimumSizeAfterClipping) {
  const spec::Preprocessing preprocessing{
      .output_size = kInput, .min_bbox_width = 6, .min_bbox_height = 3};
  const data::Frame frame{
      .size = {100, 50},
      .boxes = {{0, {0, 0, 6, 3}}, {1, {0, 0, 6, 2}}, {2, {60, 0, 90, 9}}, {3, {50, 0, 90, 9}}}};
  EXPECT_THAT(network_labels(preprocessing, frame),
              ElementsAre(LabelledBox{0, {0, 0, 6, 3}}, LabelledBox{3, {50, 0, 64, 9}}));
}

TEST(LostBoxes, AreReportedByCause) {
  std::vector<data::Frame> frames{
      {.size = {128, 64}, .boxes = {{0, {0, 0, 9, 9}}, {0, {70, 0, 90, 9}}, {0, {0, 40, 9, 60}}}}};
  const log::Capture log;
  warn_about_lost_boxes({.augmentation = {{.output_size = kInput, .auto_resize = true}}}, frames,
                        data::Split::kTraining);
  EXPECT_EQ(log.text(), "");

  frames[0].boxes.push_back({0, {500, 0, 600, 9}});
  frames[0].boxes.push_back({0, {0, 0, 2, 2}});
  warn_about_lost_boxes({.augmentation = {{.output_size = kInput, .min_bbox_width = 4}}}, frames,
                        data::Split::kValidation);
  EXPECT_THAT(log.text(), HasSubstr("2 of the 5 validation boxes (40%) are lost to cropping"));
  EXPECT_THAT(log.text(), HasSubstr("set enable_auto_resize"));
  EXPECT_THAT(log.text(), HasSubstr("(20%) are lost for lying outside their image"));
  EXPECT_THAT(log.text(), HasSubstr("(20%) are lost for being smaller"));
}

}  // namespace
}  // namespace dnv2::loader
