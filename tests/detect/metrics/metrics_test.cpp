#include "detect/metrics/metrics.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "detect/vectors.h"
#include "support/test_files.h"

namespace dnv2::detect {
namespace {

spec::Experiment metrics_experiment(const nlohmann::json& vector) {
  const nlohmann::json& config = vector["evaluation_config"];
  spec::Experiment experiment;
  for (const std::string name : vector["classes"]) {
    const nlohmann::json& sizes = config["evaluation_box_config"][name];
    experiment.classes.push_back(
        {.name = name,
         .evaluation = {config["minimum_detection_ground_truth_overlap"][name],
                        {sizes["minimum_width"], sizes["minimum_height"]},
                        {sizes["maximum_width"], sizes["maximum_height"]}}});
  }
  return experiment;
}

std::vector<FrameMatches> match_frames(const spec::Experiment& experiment,
                                       const nlohmann::json& vector) {
  const nlohmann::json& mapping = vector["target_class_mapping"];
  std::vector<FrameMatches> frames;
  for (std::size_t frame = 0; frame < vector["ground_truth"].size(); ++frame) {
    std::vector<LabelledBox> labels;
    for (const nlohmann::json& label : vector["ground_truth"][frame]) {
      const auto target = mapping.find(ascii_lower(label["class"].get<std::string>()));
      if (target == mapping.end()) continue;
      labels.push_back({test::class_index(experiment, *target), test::box_from(label["box"])});
    }
    std::vector<Detection> detections;
    for (const nlohmann::json& found : vector["detections"][frame]) {
      detections.push_back({test::class_index(experiment, found["class"]),
                            test::box_from(found["box"]), found["score"]});
    }
    frames.push_back(match_frame(experiment, labels, detections));
  }
  return frames;
}

// Returns "1" for each match and "0" for each false detection, in descending confidence.
std::string match_flags(const std::vector<FrameMatches>& frames, int class_index) {
  std::vector<MatchResult> results;
  for (const FrameMatches& frame : frames) {
    std::ranges::copy(frame[class_index].results, std::back_inserter(results));
  }
  std::ranges::sort(results, std::greater{}, &MatchResult::confidence);
  std::string flags;
  for (const MatchResult& verdict : results) flags += verdict.is_match ? '1' : '0';
  return flags;
}

TEST(Metrics, MatchTao) {
  const nlohmann::json cases = test::read_json(test::data_path("vectors/metrics.json"))["cases"];
  ASSERT_EQ(cases.size(), 16);
  for (const nlohmann::json& vector : cases) {
    const nlohmann::json& want = vector["expected"];
    spec::Experiment experiment = metrics_experiment(vector);
    const std::vector<FrameMatches> frames = match_frames(experiment, vector);

    for (const auto& [key, mode] : {std::pair{"SAMPLE", spec::AveragePrecisionMode::kSample},
                                    {"INTEGRATE", spec::AveragePrecisionMode::kIntegrate}}) {
      SCOPED_TRACE(testing::Message() << vector["name"] << ", " << key);
      experiment.evaluation.mode = mode;
      const Metrics metrics = compute_metrics(experiment, frames);

      EXPECT_NEAR(100 * metrics.mean_average_precision, want[key]["map_percent"], 1e-6);
      ASSERT_EQ(metrics.classes.size(), experiment.classes.size());
      for (const ClassMetrics& got : metrics.classes) {
        const std::string flags = want["true_positive_flags"][got.name];
        EXPECT_NEAR(100 * got.average_precision, want[key]["ap_percent"][got.name], 1e-6);
        EXPECT_EQ(got.labels, want["ground_truth_count"][got.name].get<int>());
        EXPECT_EQ(got.detections, std::ssize(flags));
        EXPECT_EQ(got.matches, std::ranges::count(flags, '1'));
        EXPECT_EQ(match_flags(frames, test::class_index(experiment, got.name)), flags);
      }
    }
  }
}

TEST(Metrics, CountWhatTheSizeFilterExcludes) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  constexpr Box kLarge{0, 0, 30, 30};
  constexpr Box kSmall{50, 50, 55, 55};
  const spec::Experiment experiment{.classes = {{.evaluation = {.minimum_size = {10, 10}}}}};
  const std::vector<LabelledBox> labels = {{0, kLarge}, {0, kSmall}};
  const std::vector<Detection> detections = {
      {0, kLarge, kNan}, {0, {kNan, 0, 30, 30}, 1}, {0, kSmall, 1}, {0, kLarge, 1}};
  const std::vector<FrameMatches> frames(2, match_frame(experiment, labels, detections));

  const ClassMetrics got = compute_metrics(experiment, frames).classes.at(0);
  EXPECT_EQ(got.labels, 2);
  EXPECT_EQ(got.excluded_labels, 2);
  EXPECT_EQ(got.detections, 2);
  EXPECT_EQ(got.excluded_detections, 6);
  EXPECT_EQ(got.average_precision, 1);
}

TEST(Metrics, TheBestThresholdIsShortAndPartsNoTie) {
  const spec::Experiment experiment{.classes = {{.name = "car"}}};
  const std::vector<FrameMatches> frames = {{{.labels = 4,
                                              .results = {{9, true},
                                                          {8, false},
                                                          {4.31F, true},
                                                          {4.27F, true},
                                                          {4.27F, false},
                                                          {4.27F, false},
                                                          {4.27F, false}}}}};
  const ClassMetrics got = compute_metrics(experiment, frames).classes.at(0);
  EXPECT_EQ(got.best_f1->threshold, 4.3F);
  EXPECT_DOUBLE_EQ(got.best_f1->f1, 4.0 / 7);
  EXPECT_EQ(got.best_f1->precision, 2.0 / 3);
  EXPECT_EQ(got.best_f1->recall, 0.5);
  EXPECT_EQ(got.precision(), 3.0 / 7);
  EXPECT_EQ(got.recall(), 0.75);
}

TEST(Metrics, AnEarlierFrameWinsATieInConfidence) {
  const spec::Experiment experiment{.classes = {{.name = "car"}}};
  const FrameMatches hit = {{.labels = 1, .results = {{1, true}}}};
  const FrameMatches miss = {{.results = {{1, false}}}};
  EXPECT_EQ(compute_metrics(experiment, std::vector{hit, miss}).mean_average_precision, 1);
  EXPECT_EQ(compute_metrics(experiment, std::vector{miss, hit}).mean_average_precision, 0.5);
}

TEST(Metrics, IgnoredBoxesAreNeitherMissedNorFalse) {
  constexpr Box kObject{10, 10, 30, 30};
  constexpr Box kDifficult{200, 0, 240, 40};
  const spec::Experiment experiment{.classes = {{}, {}}};
  const std::vector<LabelledBox> labels = {{0, kObject}};
  const std::vector<IgnoredBox> ignored = {{0, {0, 0, 100, 100}, /*is_crowd=*/true},
                                           {0, kDifficult}};
  const auto metrics_of = [&](std::vector<Detection> detections) {
    detections.push_back({0, kObject, 0.5});
    std::vector<Trace> traces(2);
    std::vector<MatchedBox> boxes;
    const std::vector<FrameMatches> frames = {
        match_frame(experiment, labels, detections, traces, boxes, ignored)};
    return compute_metrics(experiment, frames).classes;
  };

  // Any number of detections may lie inside a crowd, or on a difficult object.
  const ClassMetrics excused = metrics_of({{0, {50, 50, 60, 60}, 1},
                                           {0, {70, 70, 80, 80}, 1},
                                           {0, kDifficult, 1},
                                           {0, kDifficult, 1}})[0];
  EXPECT_EQ(std::tie(excused.labels, excused.detections, excused.matches), std::tuple(1, 1, 1));
  EXPECT_EQ(excused.average_precision, 1);
  EXPECT_DOUBLE_EQ(excused.coco->ap50_95, 1);

  // A box that is mostly outside the crowd is false, as is a small part of the difficult object.
  for (const Box& box : {Box{95, 0, 115, 20}, Box{200, 0, 210, 10}}) {
    const ClassMetrics blamed = metrics_of({{0, box, 1}})[0];
    EXPECT_EQ(blamed.average_precision, 0.5);
    EXPECT_EQ(blamed.coco->ap50, 0.5);
  }
  EXPECT_EQ(metrics_of({{1, kDifficult, 1}})[1].detections, 1);
}

}  // namespace
}  // namespace dnv2::detect
