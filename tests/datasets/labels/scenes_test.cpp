#include "data/labels/scenes.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <set>
#include <thread>

#include "base/log.h"
#include "data/labels/folder.h"
#include "data/records/stable_split.h"
#include "support/encoded_images.h"
#include "support/test_files.h"

namespace dnv2::data {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using Names = std::set<std::string>;

// Draws random grey squares, 4 pixels wide.
cv::Mat blotches(std::uint64_t seed, Size size = {48, 32}) {
  Random random(seed);
  cv::Mat picture(size.height, size.width, CV_8U);
  for (int y = 0; y < size.height; y += 4) {
    for (int x = 0; x < size.width; x += 4) picture(cv::Rect(x, y, 4, 4)) = random.uniform(50, 170);
  }
  return picture;
}

cv::Mat mirrored(const cv::Mat& picture) {
  cv::Mat result;
  cv::flip(picture, result, 1);
  return result;
}

class FindScenes : public testing::Test {
 protected:
  void add_file(const std::string& id, std::string_view content, int fold = kTrainingFold) {
    // TempFolder::write() syncs each file, which is too slow for thousands.
    const std::filesystem::path path = folder.path() / (id + ".png");
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << content;
    annotations.folds[fold].frames.push_back({.id = id, .extension = "png"});
  }

  void add(const std::string& id, const cv::Mat& picture, int fold = kTrainingFold) {
    add_file(id, test::encode(".png", picture), fold);
  }

  void add_unrelated(const std::vector<std::string>& ids) {
    for (const std::string& id : ids) add(id, blotches(next_seed++));
  }

  // Returns the scenes that have more than one frame.
  std::set<Names> groups() {
    find_scenes(annotations, folder.path(), {});
    std::map<int, Names> scenes;
    for (const Fold& fold : annotations.folds) {
      for (const AnnotatedFrame& frame : fold.frames) scenes[frame.scene].insert(frame.id);
    }
    EXPECT_FALSE(scenes.contains(-1));
    std::set<Names> found;
    for (const auto& [scene, names] : scenes) {
      if (names.size() > 1) found.insert(names);
    }
    return found;
  }

  test::TempFolder folder;
  Annotations annotations{.folds = std::vector<Fold>(2)};
  std::uint64_t next_seed = 1000;
};

TEST_F(FindScenes, InAnEmptyDataset) { EXPECT_THAT(groups(), IsEmpty()); }

TEST_F(FindScenes, JoinsVariantsByContentAcrossFolds) {
  add("a", blotches(1));
  add("b", mirrored(blotches(1)) + 30);
  add("val/c", blotches(1).t(), kValidationFold);
  add("val/a", blotches(2), kValidationFold);
  add_unrelated({"IMG_0001", "IMG_0002", "frame_1", "frame_2", "mainframe_1", "mainframe_2"});
  EXPECT_THAT(groups(), ElementsAre(Names{"a", "b", "val/c"}));
  EXPECT_THAT(find_leaks(annotations), ElementsAre(Pair("b.png", "val/c.png")));
}

TEST_F(FindScenes, JoinsRoboflowVariantsOfOneFolderByName) {
  add_unrelated({"a/1_jpg.rf.0a", "a/1_jpg.rf.9f", "a/2_jpg.rf.0b", "b/1_jpg.rf.77"});
  EXPECT_THAT(groups(), ElementsAre(Names{"a/1_jpg.rf.0a", "a/1_jpg.rf.9f"}));
}

TEST_F(FindScenes, JoinsAugmentedCopiesWithAnOriginalByName) {
  add_unrelated(
      {"a/p1", "a/p1_aug_0", "b/aug_2_p1", "a/p2", "a/p2 - Copy", "apple_rot_1", "apple_rot_2"});
  EXPECT_THAT(groups(),
              ElementsAre(Names{"a/p1", "a/p1_aug_0", "b/aug_2_p1"}, Names{"a/p2", "a/p2 - Copy"}));
}

TEST_F(FindScenes, JoinsClipsByNameUnlessTheirNumbersRepeat) {
  const std::set<Names> clips = {
      {"dock_frame_000001", "dock_frame_000900", "val/dock_frame_000002"},
      {"yard_MP4-0_jpg.rf.0a", "yard_MP4-12_jpg.rf.0b"},
      {"video2_00003", "video2_00090"},
      {"video21_3", "video21_4"},
      {"clip_1/images/frame_1", "clip_1/images/frame_2"},
      {"clip_2/images/frame_1", "clip_2/images/frame_2"},
      {"day/cam-frame1", "day/cam-frame2"},
      {"night/cam-frame1", "night/cam-frame3"}};
  for (const Names& clip : clips) add_unrelated({clip.begin(), clip.end()});
  EXPECT_EQ(groups(), clips);
}

TEST_F(FindScenes, LeavesBlankFaintAndDamagedImagesSingle) {
  for (int i = 0; i < 3; ++i) {
    add(fmt::format("blank{}", i), cv::Mat(32, 48, CV_8U, cv::Scalar(90)));
    add(fmt::format("faint{}", i), blotches(i) / 40 + 100);
    add_file(fmt::format("damaged_frame_{}", i), "not an image");
  }
  annotations.folds[kTrainingFold].frames.push_back({.id = "absent", .extension = "png"});
  EXPECT_THAT(groups(), IsEmpty());
}

TEST_F(FindScenes, DividesThePicturesOfAFixedCamera) {
  for (int i = 0; i < 13; ++i) {
    cv::Mat picture = blotches(1);
    picture(cv::Rect(i % 4 * 12, i % 12 / 4 * 10, 4, 4)) = 255;
    add(std::to_string(i), picture);
  }
  EXPECT_THAT(groups(), ElementsAre(Names{"0", "12"}));
}

TEST_F(FindScenes, KeepsAPanningClipWholeUnderAnyNames) {
  const cv::Mat landscape = blotches(1, {96, 32});
  for (int i = 0; i < 40; ++i)
    add(std::to_string(i * 17 % 40), landscape(cv::Rect(i, 0, 48, 32)).clone());
  EXPECT_THAT(groups(), ElementsAre(testing::SizeIs(40)));
}

TEST_F(FindScenes, FindsCopiesAmongTooManyImagesToCompareInFull) {
  constexpr int kPairs = 2010;
  for (int i = 0; i < kPairs; ++i) {
    const cv::Mat picture = blotches(i, {32, 32});
    add(fmt::format("a{}", i), picture);
    add(fmt::format("b{}", i), mirrored(picture));
  }
  const std::set<Names> found = groups();
  EXPECT_EQ(found.size(), kPairs);
  EXPECT_THAT(found, testing::Each(testing::SizeIs(2)));
}

TEST_F(FindScenes, ReportsProgressOnTheCallingThreadAndIgnoresOrder) {
  for (int i = 0; i < 70; ++i) add(std::to_string(i), blotches(i % 50));
  Annotations reversed = annotations;
  std::ranges::reverse(reversed.folds[kTrainingFold].frames);
  std::vector<std::size_t> steps;
  const std::thread::id caller = std::this_thread::get_id();
  find_scenes(annotations, folder.path(), [&](std::size_t done, std::size_t total) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(total, 70);
    steps.push_back(done);
  });
  EXPECT_TRUE(std::ranges::is_sorted(steps));
  EXPECT_EQ(steps.back(), 70);
  find_scenes(reversed, folder.path(), {});
  for (int i = 0; i < 70; ++i) {
    EXPECT_EQ(annotations.folds[kTrainingFold].frames[i].scene,
              reversed.folds[kTrainingFold].frames[69 - i].scene);
  }
}

AnnotatedFrame in_scene(std::string id, int scene) {
  return {.id = std::move(id), .extension = "jpg", .scene = scene};
}

TEST(FindLeaks, NamesANeighbourAndSkipsUnknownScenes) {
  const Annotations annotations{
      .folds = {{{in_scene("val/f10", 0), in_scene("val/x", -1), in_scene("val/y", 1)}},
                {{in_scene("f1", 0), in_scene("f9", 0), in_scene("f80", 0), in_scene("z", -1)}}}};
  EXPECT_THAT(find_leaks(annotations), ElementsAre(Pair("f9.jpg", "val/f10.jpg")));
}

using FoldOfFrame = std::map<std::string, int>;

TEST(ConvertingAgain, PutsNewFramesInTheFoldOfTheirScene) {
  const log::Capture log;
  Annotations annotations{
      .folds = {{{in_scene("new0", 0), in_scene("new2", 2), in_scene("val2", 2),
                  in_scene("new3", 3), in_scene("unknown", -1)}},
                {{in_scene("train0", 0), in_scene("new1", 1), in_scene("val1", 1),
                  in_scene("train2", 2), in_scene("train", -1)}}}};
  const FoldOfFrame earlier = {
      {"train0", 1}, {"val1", 0}, {"train2", 1}, {"val2", 0}, {"train", 1}};
  const spec::Convert spec{.labels = spec::Folder{.val_split = 20}};
  FoldOfFrame expected = {{"new0", 1}, {"new1", 0}, {"new2", 1}, {"new3", 0}, {"unknown", 0}};
  expected.insert(earlier.begin(), earlier.end());
  EXPECT_EQ(keep_earlier_folds(annotations, spec, {.folds = earlier, .has_trained = true}).folds,
            expected);
  EXPECT_THAT(log.text(), testing::HasSubstr("Put 3 new frames"));
}

TEST(ConvertingAgain, LeavesTheOldValidationFramesOfADatasetsOwnSplit) {
  const log::Capture log;
  Annotations annotations{
      .folds = {{{in_scene("old", 0), in_scene("new", 0)}}, {{in_scene("trained", 0)}}}};
  const EarlierConversion earlier{.folds = {{"old", 0}, {"trained", 1}}, .has_trained = true};
  EXPECT_EQ(keep_earlier_folds(annotations, {.labels = spec::Folder{}}, earlier).folds,
            (FoldOfFrame{{"new", 1}, {"old", 0}, {"trained", 1}}));
}

}  // namespace
}  // namespace dnv2::data
