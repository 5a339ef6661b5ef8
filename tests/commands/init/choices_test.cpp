#include "commands/init/choices.h"

#include <gmock/gmock.h>

#include "base/log.h"
#include "commands/init/classes.h"
#include "datasets/dataset_fixtures.h"
#include "support/errors.h"

namespace dnv2::init {
namespace {

using Frames = std::vector<data::AnnotatedFrame>;
using test::mentions;
using testing::ElementsAre;
using testing::FieldsAre;

data::Object square(const std::string& name, float side) {
  return {.name = name, .box = {0, 0, side, side}, .spelling = name};
}

Frames frames_of(int count, Size size, const std::vector<data::Object>& objects) {
  return Frames(count, {.size = size, .objects = objects});
}

Choices choose_for(const Frames& training, const Frames& validation,
                   const Wishes& wishes = {spec::Recipe::kTao}) {
  return choose_settings(training, validation, spelt_classes({.folds = {{training}, {validation}}}),
                         /*keeps_numbers=*/false, wishes);
}

class Choose : public testing::Test {
 protected:
  static Choices choose(const Frames& frames) { return choose_for(frames, frames); }
  static Size input_for(Size image, float side) {
    return choose(frames_of(9, image, {square("a", side)})).input;
  }

  log::Capture log;
};

TEST_F(Choose, TheSmallestInputInWhichABoxFillsACell) {
  EXPECT_EQ(input_for({1920, 1080}, 48), (Size{640, 368}));
  EXPECT_EQ(input_for({1080, 1920}, 48), (Size{368, 640}));
  EXPECT_EQ(input_for({640, 480}, 300), (Size{320, 240}));
  EXPECT_EQ(input_for({128, 96}, 40), (Size{128, 96}));
  EXPECT_EQ(log.text(), "");
}

TEST_F(Choose, NoInputLargerThanTheImagesOrTheLimit) {
  EXPECT_EQ(input_for({1242, 375}, 8), (Size{1248, 384}));
  EXPECT_EQ(input_for({7680, 4352}, 8), (Size{1920, 1088}));
  EXPECT_THAT(log.text(), mentions("100% of the \"a\" boxes are smaller than a cell"));
}

TEST_F(Choose, AnInputForARareSmallClassButNotForAFewSpecks) {
  Frames frames = frames_of(100, {1280, 960}, {square("truck", 200)});
  frames[0].objects.push_back(square("truck", 2));
  EXPECT_EQ(choose(frames).input, (Size{320, 240}));
  frames[1].objects.push_back(square("bird", 32));
  EXPECT_EQ(choose(frames).input, (Size{640, 480}));
}

TEST_F(Choose, ToDropSliversUnlessObjectsAreThatThin) {
  EXPECT_EQ(choose(frames_of(9, {320, 240}, {square("a", 50)})).smallest_box, (Size{4, 4}));
  EXPECT_EQ(choose(frames_of(9, {320, 240},
                             {{.name = "pole", .box = {0, 0, 2.5, 200}, .spelling = "pole"}}))
                .smallest_box,
            (Size{2, 4}));
}

TEST_F(Choose, MoreLayersForMoreFramesAndMoreEpochsForFewer) {
  const auto effort = [&](int count) {
    const Choices choices = choose(frames_of(count, {640, 480}, {square("a", 99)}));
    return std::vector{choices.plan.design.num_layers, choices.plan.batch_size,
                       choices.plan.epochs};
  };
  EXPECT_THAT(effort(2), ElementsAre(10, 2, 300));
  EXPECT_THAT(effort(80), ElementsAre(10, 4, 100));
  EXPECT_THAT(effort(292), ElementsAre(10, 4, 30));
  EXPECT_THAT(effort(1000), ElementsAre(18, 8, 60));
  EXPECT_THAT(effort(10'000), ElementsAre(18, 16, 30));
}

TEST_F(Choose, ForAPyramidAnInputInMultiplesOf32AndCellsOf8) {
  const Frames frames = frames_of(9, {1920, 1080}, {square("a", 48)});
  const Choices choices = choose_for(frames, frames, {});
  EXPECT_EQ(choices.input, (Size{640, 384}));
  EXPECT_EQ(choices.stride, 8);
  EXPECT_EQ(choices.smallest_box, (Size{2, 2}));
}

TEST(TrainingPlan, GrowsWithTheDataWithinTheBudget) {
  const auto plan = [](int frames, Size input, bool from_scratch) {
    const TrainingPlan chosen = plan_training({.from_scratch = from_scratch}, frames, input, 3);
    EXPECT_TRUE(chosen.flops <= kComputeBudget || chosen.epochs == 10);
    EXPECT_EQ(chosen.pretrained.empty(), chosen.design.arch != "mobilenet_v4");
    return std::tuple(chosen.design.arch, chosen.batch_size, chosen.epochs);
  };
  EXPECT_THAT(plan(448, {256, 256}, false), FieldsAre("mobilenet_v4", 4, 50));
  EXPECT_THAT(plan(448, {256, 256}, true), FieldsAre("pyramid_small", 4, 50));
  EXPECT_THAT(plan(5000, {640, 384}, true), FieldsAre("pyramid_medium", 8, 60));
  EXPECT_THAT(plan(20'000, {640, 384}, false), FieldsAre("pyramid_large", 16, 30));
  EXPECT_THAT(plan(60'000, {640, 384}, false), FieldsAre("pyramid_medium", 16, 30));
  EXPECT_THAT(plan(60'000, {1920, 1088}, false), FieldsAre("pyramid_small", 4, testing::Lt(30)));
  EXPECT_THAT(plan(1'000'000, {1920, 1088}, false), FieldsAre("pyramid_small", 4, 10));
}

TEST_F(Choose, TheClassesThatCanBeTrainedWithWeightsForTheRare) {
  Frames training = frames_of(100, {320, 240}, {square("Car", 50), square("DontCare", 1)});
  for (int i = 0; i < 25; ++i) training[i].objects.push_back(square("van", 50));
  training[0].objects.push_back(square("tram", 50));
  const Choices choices = choose_for(
      training, frames_of(2, {320, 240}, {square("car", 9), square("van", 9), square("bus", 9)}));
  EXPECT_THAT(choices.classes,
              ElementsAre(FieldsAre("Car", 100, 2, 1, 0), FieldsAre("tram", 1, 0, 4, 0),
                          FieldsAre("van", 25, 2, 2, 0)));
  EXPECT_TRUE(choices.has_unlabelled_regions);
  EXPECT_THAT(log.text(), mentions("\"bus\" is left out", "validation set has no \"tram\""));
}

TEST_F(Choose, NothingWithoutBoxes) {
  const Frames labelled = frames_of(1, {64, 48}, {square("a", 9)});
  const Frames outside = frames_of(3, {64, 48}, {{"a", {100, 100, 120, 120}}});
  EXPECT_THAT(test::error_of([&] { choose_for(outside, labelled); }),
              mentions("3 training images have no box"));
  EXPECT_THAT(test::error_of([&] { choose_for(labelled, {}); }), mentions("0 validation images"));
}

}  // namespace
}  // namespace dnv2::init
