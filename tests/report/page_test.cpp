#include "report/page.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "base/files.h"
#include "report/chart.h"
#include "support/test_files.h"

namespace dnv2::report {
namespace {

evaluation::Gallery gallery_of_frames(std::size_t first, std::size_t last,
                                      std::size_t frame_count) {
  evaluation::Gallery gallery;
  for (std::size_t index = first; index < last; ++index) {
    evaluation::Scene scene{.image_path = std::to_string(index)};
    scene.boxes.resize(index % 1000 == 999 ? 10'000 : index % 3, {detect::Outcome::kMissed});
    gallery.append(evaluation::Gallery::of(scene, index, frame_count));
  }
  return gallery;
}

std::string frames_of(const std::vector<evaluation::Scene>& scenes) {
  std::string names;
  for (const evaluation::Scene& scene : scenes) names += scene.image_path + ' ';
  return names;
}

TEST(Gallery, IsBoundedAndTheSameHoweverFramesAreShared) {
  for (const std::size_t split : {0, 1, 1500, 3000}) {
    evaluation::Gallery gallery = gallery_of_frames(0, split, 3000);
    gallery.append(gallery_of_frames(split, 3000, 3000));
    EXPECT_EQ(frames_of(gallery.samples), "0 500 1000 1500 2000 2500 ");
    EXPECT_EQ(frames_of(gallery.worst), "999 1999 2999 2 5 8 ");
    EXPECT_EQ(gallery.worst[0].missed, 10'000);
    EXPECT_EQ(gallery.worst[0].boxes.size(), 300);
  }
  EXPECT_EQ(frames_of(gallery_of_frames(0, 2, 2).samples), "0 1 ");
  EXPECT_EQ(frames_of(gallery_of_frames(0, 2, 2).worst), "1 ");
}

TEST(History, KeepsTheEpochsThatAreDone) {
  const test::TempFolder folder;
  const std::filesystem::path file = folder.path() / "history";
  EXPECT_TRUE(rewind_history(file, 5).empty());
  append_to_history(file, {1, NAN, 0.1});
  append_to_history(file, {2, 0.25, 0.1, 0.5, 0.75});
  append_to_history(file, {3, 0.125, 0.1});
  append_to_file(file, R"({"epoch": 1, "lo)");

  const std::vector<EpochRecord> records = rewind_history(file, 2);
  ASSERT_EQ(records.size(), 2);
  EXPECT_TRUE(std::isnan(records[0].loss));
  EXPECT_EQ(records[0].mean_average_precision, std::nullopt);
  EXPECT_EQ(records[1].mean_average_precision, 0.75);
  EXPECT_EQ(rewind_history(file, 3).size(), 2);
}

TEST(Chart, TicksAreRoundAndSpanTheValues) {
  using testing::ElementsAre;
  const auto ticks = [](double first, double second) {
    return logarithmic_axis(std::vector{Series{"", {{1, first}, {2, second}}}}).ticks;
  };
  EXPECT_THAT(counting_axis(1).ticks, ElementsAre(0, 1));
  EXPECT_THAT(counting_axis(31).ticks, ElementsAre(0, 10, 20, 31));
  EXPECT_THAT(ticks(3, 12), ElementsAre(2, 5, 10, 20));
  EXPECT_THAT(ticks(3, 900), ElementsAre(1, 10, 100, 1000));
  EXPECT_THAT(ticks(5, 5), ElementsAre(5, 10));
  EXPECT_THAT(ticks(0, NAN), ElementsAre(1, 2));
  EXPECT_LE(ticks(1e-30, 1e30).size(), 8);
}

TEST(Page, StaysSmallWithManyClassesAndEpochs) {
  const spec::Experiment experiment{.classes = std::vector<spec::TargetClass>(80),
                                    .training = {.num_epochs = 20'000}};
  std::vector<EpochRecord> history;
  for (int epoch = 1; epoch <= 20'000; ++epoch) {
    history.push_back({epoch, epoch % 7 == 0 ? NAN : 1.0 / epoch, 0, 0.1, 0.5, 0.25});
  }
  Page page{.history = history};
  page.metrics.classes.resize(80, {.precision_curve = std::vector(101, 0.5)});

  const std::string html = format_page(experiment, page);
  EXPECT_LT(html.size(), 300'000);
  EXPECT_THAT(html, testing::Not(testing::ContainsRegex("[ ,\"-](nan|inf)[ ,\"]")));
}

}  // namespace
}  // namespace dnv2::report
