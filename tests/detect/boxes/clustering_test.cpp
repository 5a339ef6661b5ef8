#include "detect/boxes/clustering.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "detect/vectors.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::detect {
namespace {

using spec::ClusteringAlgorithm;

void expect_near(const Box& got, const Box& want) {
  for (const auto edge : {&Box::x1, &Box::y1, &Box::x2, &Box::y2}) {
    EXPECT_NEAR(got.*edge, want.*edge, 0.002);
  }
}

void expect_detections(const std::vector<Detection>& got, const nlohmann::json& want) {
  ASSERT_EQ(got.size(), want.size());
  for (std::size_t index = 0; index < got.size(); ++index) {
    expect_near(got[index].box, test::box_from(want[index]));
    EXPECT_NEAR(got[index].confidence, want[index][4], 1e-4);
  }
}

class ClusteringVectors : public testing::Test {
 protected:
  static constexpr Size kGrid{16, 10};
  static constexpr int kFrames = 4;

  ClusteringVectors() { experiment.augmentation.preprocessing.output_size = {256, 160}; }

  device::Predictions predictions(int frame) const {
    const auto part = [&](const char* key, int size) {
      const auto first = file[key].begin() + frame * size;
      return std::vector<float>(first, first + size);
    };
    return {2, kGrid, part("cov", 2 * kGrid.area()), part("bbox", 8 * kGrid.area())};
  }

  void configure(const nlohmann::json& config) {
    const std::map<std::string, ClusteringAlgorithm> algorithms = {
        {"DBSCAN", ClusteringAlgorithm::kDbscan},
        {"NMS", ClusteringAlgorithm::kNms},
        {"HYBRID", ClusteringAlgorithm::kHybrid}};
    for (spec::TargetClass& target : experiment.classes) {
      target.clustering = {algorithms.at(config["clustering_algorithm"]),
                           config["coverage_threshold"],
                           config.value("minimum_bounding_box_height", 0),
                           config.value("dbscan_eps", 0.0F),
                           config.value("dbscan_min_samples", 0.0F),
                           config.value("dbscan_confidence_threshold", 0.0F),
                           config.value("nms_confidence_threshold", 0.0F),
                           config.value("nms_iou_threshold", 0.0F)};
    }
  }

  const nlohmann::json file = test::read_json(test::data_path("vectors/clustering.json"));
  spec::Experiment experiment{.classes = {{.name = "car"}, {.name = "person"}}};
};

TEST_F(ClusteringVectors, DecodingMatchesTao) {
  const Decoder decoder = decoder_for(experiment);
  const device::Predictions frame = predictions(0);
  ASSERT_EQ(file["decoded"].size(), 26);
  for (const nlohmann::json& want : file["decoded"]) {
    const int cell = want["row"].get<int>() * kGrid.width + want["col"].get<int>();
    expect_near(decoder.decode(kGrid, cell, frame.box_at(0, cell)),
                test::box_from(want["evaluate"]));
  }
}

TEST_F(ClusteringVectors, DbscanAndNmsMatchTao) {
  int cases = 0;
  for (const nlohmann::json& vector : file["cases"]) {
    if (vector["path"] != "evaluate" || !vector.contains("expected")) continue;
    ++cases;
    configure(vector["clustering_config"]);
    for (int frame = 0; frame < kFrames; ++frame) {
      SCOPED_TRACE(testing::Message() << vector["name"] << ", frame " << frame);
      std::vector<std::vector<Detection>> by_class(2);
      for (const Detection& detection :
           find_detections(postprocessing_for(experiment), predictions(frame))) {
        by_class.at(detection.class_index).push_back(detection);
      }
      expect_detections(by_class[0], vector["expected"][frame]["car"]);
      expect_detections(by_class[1], vector["expected"][frame]["person"]);
    }
  }
  EXPECT_EQ(cases, 6);
}

// TAO has HYBRID only in `inference`, which reads cells by column and does not clip them.
TEST_F(ClusteringVectors, HybridMatchesTaosInference) {
  const nlohmann::json& vector = file["cases"].back();
  ASSERT_EQ(vector["name"], "inference_hybrid");
  configure(vector["clustering_config"]);
  for (int frame = 0; frame < kFrames; ++frame) {
    const device::Predictions outputs = predictions(frame);
    for (int index = 0; index < 2; ++index) {
      const spec::TargetClass& target = experiment.classes[index];
      std::vector<Detection> candidates;
      for (int position = 0; position < kGrid.area(); ++position) {
        const int column = position / kGrid.height;
        const int row = position % kGrid.height;
        const float coverage = outputs.coverage_at(index, row * kGrid.width + column);
        if (coverage <= target.clustering.coverage_threshold) continue;
        const auto [left, top, right, bottom] = outputs.box_at(index, row * kGrid.width + column);
        const float x = 16 * column + 0.5F;
        const float y = 16 * row + 0.5F;
        candidates.push_back(
            {index, {x - 35 * left, y - 35 * top, x + 35 * right, y + 35 * bottom}, coverage});
      }
      expect_detections(cluster(candidates, target.clustering),
                        vector["expected"][frame][target.name]);
    }
  }
}

TEST_F(ClusteringVectors, ACellThatIsNotFiniteCountsAsEmpty) {
  using Limits = std::numeric_limits<float>;
  for (const nlohmann::json& vector : file["cases"]) {
    configure(vector["clustering_config"]);
    for (const float bad : {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()}) {
      device::Predictions damaged = predictions(0);
      device::Predictions emptied = damaged;
      for (int cell = 0; cell < kGrid.area(); cell += 3) {
        (cell % 2 == 0 ? damaged.coverage : damaged.boxes)[cell] = bad;
        emptied.coverage[cell] = 0;
      }
      EXPECT_EQ(find_detections(postprocessing_for(experiment), damaged),
                find_detections(postprocessing_for(experiment), emptied));
    }
  }
}

TEST_F(ClusteringVectors, HugeOutputsAreClippedToTheInput) {
  configure(file["cases"][0]["clustering_config"]);
  device::Predictions frame = predictions(0);
  std::ranges::fill(frame.boxes, std::numeric_limits<float>::max());
  const auto whole_input = testing::Field(&Detection::box, Box{0, 0, 256, 160});
  EXPECT_THAT(find_detections(postprocessing_for(experiment), frame),
              testing::ElementsAre(whole_input, whole_input));
}

TEST_F(ClusteringVectors, RefusesPredictionsOfOtherClasses) {
  experiment.classes.pop_back();
  EXPECT_THAT(test::error_of<InputError>(
                  [&] { find_detections(postprocessing_for(experiment), predictions(0)); }),
              testing::HasSubstr("predicts 2 classes, but the spec has 1"));
}

}  // namespace
}  // namespace dnv2::detect
