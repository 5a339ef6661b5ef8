#include "evaluation/low_ap_causes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "detect/boxes/clustering.h"

namespace dnv2::evaluation {
namespace {

// A row of ten objects of 32 by 16 pixels, each predicted perfectly by two cells until a test
// changes something. The grid's other 19 rows are empty.
class LowPrecision : public testing::Test {
 protected:
  static constexpr Size kGrid{20, 20};

  LowPrecision() {
    experiment.augmentation.preprocessing.output_size = {320, 320};
    experiment.model.box_coding = {1, 0};
    clustering = {.coverage_threshold = 0.05F, .dbscan_eps = 0.3F, .nms_iou_threshold = 0.5F};
    for (int object = 0; object < 10; ++object) {
      const float left = 32.0F * object;
      labels.push_back({0, {left, 0, left + 32, 16}});
    }
    predict_rows(0, 1, 0.8F);
  }

  void predict_rows(int first, int last, float coverage, float height = 16) {
    for (int cell = first * kGrid.width; cell < last * kGrid.width; ++cell) {
      const float left = 16.0F * (cell % 2);
      const device::CodedBox box = {left, 0, 32 - left, height};
      predictions.coverage[cell] = coverage;
      for (int edge = 0; edge < 4; ++edge)
        predictions.boxes[edge * kGrid.area() + cell] = box[edge];
    }
  }

  std::vector<Diagnosis> diagnoses() const {
    std::vector<detect::Trace> traces(1);
    std::vector<detect::MatchedBox> boxes;
    const auto detections =
        detect::find_detections(detect::postprocessing_for(experiment), predictions, traces);
    const std::vector<detect::FrameMatches> frames = {
        detect::match_frame(experiment, labels, detections, traces, boxes)};
    return diagnose(experiment, detect::compute_metrics(experiment, frames), traces);
  }

  void expect(Stage stage, const std::string& figures, const std::string& field) const {
    const Diagnosis got = diagnoses().at(0);
    EXPECT_EQ(stage_name(got.stage), stage_name(stage));
    EXPECT_THAT(got.finding, testing::HasSubstr(figures));
    EXPECT_THAT(got.advice, testing::HasSubstr(field));
  }

  spec::Experiment experiment{.classes = {{.name = "car"}}};
  spec::Clustering& clustering = experiment.classes[0].clustering;
  spec::ClassEvaluation& rules = experiment.classes[0].evaluation;
  std::vector<LabelledBox> labels;
  device::Predictions predictions{1, kGrid, std::vector<float>(kGrid.area()),
                                  std::vector<float>(4 * std::size_t{kGrid.area()})};
};

TEST_F(LowPrecision, AGoodClassHasNoDiagnosis) { EXPECT_TRUE(diagnoses().empty()); }

TEST_F(LowPrecision, Labels) {
  rules.minimum_size.height = 25;
  expect(Stage::kLabels, "16.0 to 16.0 high, against minimum_height: 25.", "evaluation_box_config");
  labels.clear();
  expect(Stage::kLabels, "no label", "target_class_mapping");
}

TEST_F(LowPrecision, Candidates) {
  clustering.coverage_threshold = 0.9F;
  expect(Stage::kCandidates, "is 0.8, against coverage_threshold: 0.9.", "coverage_threshold");
  EXPECT_EQ(diagnoses().at(0).counts, "10 labels, 0 candidates, 0 clusters, 0 matches");
  predictions.coverage[0] = 0.95F;
  expect(Stage::kCandidates, "Only 1 of 400 cells passes", "coverage_threshold");
  predict_rows(0, 1, 0.002F);
  expect(Stage::kCandidates, "is 0.002,", "num_epochs");
  predict_rows(0, 1, NAN);
  expect(Stage::kCandidates, "not finite in 20 cells", "max_learning_rate");
}

TEST_F(LowPrecision, Dbscan) {
  clustering.dbscan_confidence_threshold = 5;
  expect(Stage::kClusters, "is 1.6, against dbscan_confidence_threshold: 5.", "dbscan_confidence");
  clustering.minimum_bounding_box_height = 20;
  expect(Stage::kClusters, "is 16, against minimum_bounding_box_height: 20.", "minimum_bounding");
  clustering.dbscan_eps = 1;
  expect(Stage::kClusters, "only 1 cluster, with dbscan_eps: 1.", "lower dbscan_eps");
  clustering.dbscan_eps = 0.3F;
  clustering.dbscan_min_samples = 2;
  expect(Stage::kClusters, "is 1.6, against dbscan_min_samples: 2.", "lower dbscan_min_samples");
  // dbscan_min_samples cannot usefully go below 1, so the advice must be to use NMS instead.
  clustering.dbscan_min_samples = 1;
  predict_rows(0, 1, 0.4F);
  expect(Stage::kClusters, "is 0.8, against dbscan_min_samples: 1.", "NMS");
}

TEST_F(LowPrecision, NmsAndHybrid) {
  clustering.nms_confidence_threshold = 0.9F;
  for (const auto algorithm :
       {spec::ClusteringAlgorithm::kNms, spec::ClusteringAlgorithm::kHybrid}) {
    clustering.algorithm = algorithm;
    expect(Stage::kClusters, "is 0.8, against nms_confidence_threshold: 0.9.", "nms_confidence");
  }
}

TEST_F(LowPrecision, Matches) {
  predict_rows(0, 1, 0.8F, /*height=*/50);
  expect(Stage::kMatches, "is 0.333, against minimum_detection_ground_truth_overlap: 0.5.",
         "loose");
  rules.maximum_size.height = 40;
  expect(Stage::kMatches, "against maximum_height: 40.", "evaluation_box_config");
  predict_rows(0, 1, 0);
  predict_rows(5, 6, 0.8F);
  expect(Stage::kMatches, "with a label is 0,", "not where the labels are");
}

TEST_F(LowPrecision, MatchesThatEarnNothing) {
  predict_rows(2, 20, 0.9F);
  expect(Stage::kMatches, "among 180 false detections, of which 0 repeat", "have no label");
  predict_rows(2, 20, 0);
  labels.resize(1);
  experiment.evaluation.mode = spec::AveragePrecisionMode::kIntegrate;
  expect(Stage::kMatches, "only one", "average_precision_mode");
}

}  // namespace
}  // namespace dnv2::evaluation
