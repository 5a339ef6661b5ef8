#include "data/labels/random_split.h"

#include <gmock/gmock.h>

#include <set>

#include "base/log.h"
#include "base/random.h"
#include "data/labels/folder.h"

namespace dnv2::data {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Le;
using testing::SizeIs;
using testing::StartsWith;

class HoldOutAtRandom : public testing::Test {
 protected:
  using Classes = std::vector<std::string>;
  static constexpr std::uint32_t kSeeds = 20;

  // Adds frames called NAME_0, NAME_1 and so on.
  void add(const std::string& name, int count, const Classes& classes = {"crate"}, int scene = -1) {
    for (int i = 0; i < count; ++i) {
      frames.push_back({.id = fmt::format("{}_{}", name, i), .extension = "jpg", .scene = scene});
      for (const std::string& shown : classes) frames.back().objects.push_back({shown});
    }
  }

  void add_scene(const std::string& name, int count, const Classes& classes = {"crate"}) {
    add(name, count, classes, static_cast<int>(frames.size()));
  }

  // Returns the validation frames' ids.
  std::set<std::string> draw(std::uint32_t seed = 0, float percent = 20) const {
    Annotations annotations{.folds = {{}, {frames}}};
    hold_out_at_random(annotations, percent, seed);
    std::set<std::string> ids;
    for (const AnnotatedFrame& frame : annotations.folds[kValidationFold].frames)
      ids.insert(frame.id);
    EXPECT_EQ(ids.size() + annotations.folds[kTrainingFold].frames.size(), frames.size());
    return ids;
  }

  std::vector<AnnotatedFrame> frames;
  log::Capture log;
};

TEST_F(HoldOutAtRandom, GivesEveryClassItsShareBySeedAndName) {
  add("common", 100);
  add("empty", 10, {});
  add("pair", 2, {"crate", "drum"});
  add("only", 1, {"crate", "cone"});
  const std::set<std::string> taken = draw(1);
  EXPECT_THAT(taken, AllOf(SizeIs(23), Contains(StartsWith("common")).Times(20),
                           Contains(StartsWith("empty")).Times(2), Contains(StartsWith("pair"))));
  EXPECT_NE(draw(2), taken);
  std::ranges::reverse(frames);
  EXPECT_EQ(draw(1), taken);
  EXPECT_THAT(draw(1, 0), IsEmpty());
  EXPECT_THAT(draw(1, 70), SizeIs(79));
  EXPECT_THAT(draw(1, 100), SizeIs(111));
}

TEST_F(HoldOutAtRandom, KeepsScenesWhole) {
  Random random(1);
  for (int scene = 0; scene < 30; ++scene)
    add_scene(std::to_string(scene), random.integer(1, 25), {std::to_string(scene % 4)});
  for (std::uint32_t seed = 0; seed < kSeeds; ++seed) {
    const std::set<std::string> taken = draw(seed);
    EXPECT_THAT(taken, SizeIs(AllOf(Ge(0.15 * frames.size()), Le(0.25 * frames.size()))));
    std::set<std::string> classes;
    for (const AnnotatedFrame& frame : frames) {
      EXPECT_EQ(taken.contains(frame.id), taken.contains(frames[frame.scene].id));
      if (taken.contains(frame.id)) classes.insert(frame.objects[0].name);
    }
    EXPECT_THAT(classes, SizeIs(4));
  }
  EXPECT_EQ(log.text(), "");
}

TEST_F(HoldOutAtRandom, FindsTheOnlyChoiceThatTrainsEveryClass) {
  add("a", 1);
  add("b", 1, {"crate", "drum"});
  add("c", 1, {"cone", "crate"});
  for (std::uint32_t seed = 0; seed < kSeeds; ++seed) EXPECT_THAT(draw(seed), ElementsAre("a_0"));
}

TEST_F(HoldOutAtRandom, ValidatesEachClassOfFourImagesEvenAboveThePercentage) {
  for (const char* name : {"beaker", "flask", "tube"}) add(name, 4, {name, "rack"});
  EXPECT_THAT(draw(), ElementsAre(StartsWith("beaker"), StartsWith("flask"), StartsWith("tube")));
}

TEST_F(HoldOutAtRandom, DisregardsLetterCaseAndIgnoredObjects) {
  add("a", 1, {"Crate"});
  add("b", 1, {"crate", "drum"});
  frames[0].objects.push_back({.name = "drum", .ignored = Ignored::kCrowd});
  for (std::uint32_t seed = 0; seed < kSeeds; ++seed) EXPECT_THAT(draw(seed), ElementsAre("a_0"));
}

TEST_F(HoldOutAtRandom, FindsTheScenesThatFitTheRange) {
  add_scene("large", 70);
  add_scene("medium", 21);
  add("single", 9);
  for (std::uint32_t seed = 0; seed < kSeeds; ++seed)
    EXPECT_THAT(draw(seed), SizeIs(AllOf(Ge(10), Le(25))));
  EXPECT_EQ(log.text(), "");
}

TEST_F(HoldOutAtRandom, PrefersALargeValidationSetToCuttingAScene) {
  for (const char* name : {"a", "b", "c"}) add_scene(name, 10);
  EXPECT_THAT(draw(), SizeIs(10));
  EXPECT_EQ(log.text(), "");
}

TEST_F(HoldOutAtRandom, TakesTheEndOfASingleClipAndWarns) {
  add_scene("clip", 15);
  EXPECT_THAT(draw(), ElementsAre("clip_12", "clip_13", "clip_14"));
  EXPECT_THAT(log.text(), HasSubstr("15 of the 15 images show the same scene as clip_0.jpg"));
  frames.back().objects.push_back({"drum"});
  EXPECT_THAT(draw(), ElementsAre("clip_11", "clip_12", "clip_13"));
}

TEST_F(HoldOutAtRandom, CutsEachClipIfNoneCanBeSpared) {
  add_scene("a", 5, {"crate"});
  add_scene("b", 5, {"drum"});
  EXPECT_THAT(draw(), ElementsAre("a_4", "b_4"));
  EXPECT_THAT(log.text(), HasSubstr("may flatter"));
}

TEST_F(HoldOutAtRandom, TakesNothingIfEveryImageHasAClassOfItsOwn) {
  EXPECT_THAT(draw(), IsEmpty());
  add("a", 1, {"crate"});
  add("b", 1, {"drum"});
  EXPECT_THAT(draw(), IsEmpty());
}

}  // namespace
}  // namespace dnv2::data
