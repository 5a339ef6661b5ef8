#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "base/log.h"
#include "commands/inference/label_formats.h"
#include "detect/detector/detector.h"
#include "spec/load.h"
#include "support/test_files.h"

namespace dnv2::detect {
namespace {

using nlohmann::json;

constexpr Size kInput{256, 160};
constexpr Size kGrid{16, 10};
constexpr int kFrames = 4;

std::vector<Detection> find_objects(const spec::Inference& spec,
                                    const device::Predictions& predictions, int stride = 16,
                                    const spec::BoxCoding& coding = {}) {
  Postprocessing settings = postprocessing_for(spec, coding);
  for (ReportedClass& target : settings.classes) {
    target.clustering = spec::with_default_thresholds(target.clustering);
  }
  settings.decoder.input = {stride * predictions.grid.width, stride * predictions.grid.height};
  return find_detections(settings, predictions);
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

void expect_objects(const std::vector<Detection>& got, const json& want) {
  json rows = want["car"];
  rows.insert(rows.end(), want["person"].begin(), want["person"].end());
  ASSERT_EQ(got.size(), rows.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    EXPECT_EQ(got[i].class_index, i < want["car"].size() ? 0 : 1);
    EXPECT_NEAR(got[i].box.x1, rows[i][0], 0.002);
    EXPECT_NEAR(got[i].box.y1, rows[i][1], 0.002);
    EXPECT_NEAR(got[i].box.x2, rows[i][2], 0.002);
    EXPECT_NEAR(got[i].box.y2, rows[i][3], 0.002);
    EXPECT_NEAR(got[i].confidence, rows[i][4], 1e-4);
  }
}

void expect_labels(const std::string& text, const json& lines) {
  ASSERT_EQ(std::ranges::count(text, '\n'), lines.size());
  std::istringstream stream(text);
  for (const json& expected : lines) {
    std::string line;
    std::getline(stream, line);
    const std::vector<std::string> got = words_of(line);
    const std::vector<std::string> want = words_of(expected);
    ASSERT_EQ(got.size(), want.size());
    for (std::size_t field = 0; field < got.size(); ++field) {
      // Field 15 is the score, rounded to 3 decimals. The 1e-9 allows for error in the subtraction.
      if (field == 15) {
        EXPECT_NEAR(std::stod(got[field]), std::stod(want[field]), 0.001 + 1e-9);
      } else if (field >= 4 && field < 8) {
        EXPECT_NEAR(std::stod(got[field]), std::stod(want[field]), 0.005);
      } else {
        EXPECT_EQ(got[field], want[field]);
      }
    }
  }
}

class Objects : public testing::Test {
 protected:
  // Returns an inference spec that uses `handler` for both classes.
  spec::Inference spec_with(const std::string& handler,
                            const spec::Overrides& overrides = {}) const {
    const std::string text = fmt::format(
        R"(inferencer_config {{
             target_classes: ["car", "person"]
             image_width: 256 image_height: 160 image_channels: 3 batch_size: 1
           }}
           bbox_handler_config {{
             classwise_bbox_handler_config {{ key: "car" value {{ output_map: "vehicle" {0} }} }}
             classwise_bbox_handler_config {{ key: "default" value {{ {0} }} }}
           }})",
        handler);
    return spec::load_inference(folder.write("spec.txt", text), overrides, "model.hdf5");
  }

  spec::Inference spec_of(const json& vector) const {
    std::string fields;
    for (const auto& [name, value] : vector["clustering_config"].items()) {
      fields +=
          fmt::format("{}: {} ", name, value.is_string() ? value.get<std::string>() : value.dump());
    }
    return spec_with(fmt::format("confidence_model: {} clustering_config {{ {} }}",
                                 vector["confidence_model"].dump(), fields));
  }

  device::Predictions predictions(int frame) const {
    const auto part = [&](const char* key, int size) {
      const auto first = file[key].begin() + frame * size;
      return std::vector<float>(first, first + size);
    };
    return {2, kGrid, part("cov", 2 * kGrid.area()), part("bbox", 8 * kGrid.area())};
  }

  const json file = test::read_json(test::data_path("vectors/clustering.json"));
  const test::TempFolder folder;
  const log::Capture logged;
};

TEST_F(Objects, AndTheirLabelsMatchTao) {
  int cases = 0;
  for (const json& vector : file["cases"]) {
    if (vector["path"] != "inference") continue;
    ++cases;
    const spec::Inference spec = spec_of(vector);
    for (int frame = 0; frame < kFrames; ++frame) {
      SCOPED_TRACE(testing::Message() << vector["name"] << ", frame " << frame);
      const std::vector<Detection> objects = find_objects(spec, predictions(frame));
      expect_objects(objects, vector["expected"][frame]);
      const json& source = file["source_image_sizes"][frame];
      expect_labels(
          inference::format_labels(spec, in_source_pixels(objects, kInput, {source[0], source[1]})),
          vector["expected_kitti"][frame]);
    }
  }
  EXPECT_EQ(cases, 7);
}

TEST_F(Objects, Tlt2sThresholdActsUnlessTheNewOneIsSet) {
  const auto count = [&](const char* old_field, const char* new_field) {
    const std::string handler =
        fmt::format("{} clustering_config {{ coverage_threshold: 0.005 dbscan_eps: 0.2 {} }}",
                    old_field, new_field);
    return find_objects(spec_with(handler), predictions(0)).size();
  };
  EXPECT_EQ(count("confidence_threshold: 9", ""), 3);
  EXPECT_EQ(count("confidence_threshold: 9", "dbscan_confidence_threshold: 10"), 1);
}

TEST_F(Objects, PostprocClassesChooseAndOrderTheClasses) {
  const auto classes_found = [&](const std::string& list) {
    std::vector<int> classes;
    const spec::Inference spec =
        spec_with("clustering_config { clustering_algorithm: NMS nms_confidence_threshold: 0.9 }",
                  {"bbox_handler_config.postproc_classes=" + list});
    for (const Detection& object : find_objects(spec, predictions(0))) {
      classes.push_back(object.class_index);
    }
    return classes;
  };
  EXPECT_THAT(classes_found("[Person, car, person]"), testing::ElementsAre(1, 0));
  EXPECT_THAT(classes_found("[person]"), testing::ElementsAre(1));
}

TEST_F(Objects, AClusterOfEqualCoveragesSurvivesMeanCov) {
  const device::Predictions pair{2, {2, 1}, {0.75F, 0.75F, 0, 0}, std::vector<float>(16, 3)};
  const spec::Inference spec =
      spec_with(R"(confidence_model: "mean_cov" clustering_config { dbscan_eps: 0.3 })");
  EXPECT_THAT(find_objects(spec, pair),
              testing::ElementsAre(testing::Field(&Detection::confidence, 0.75F)));
}

TEST_F(Objects, FollowTheStrideAndTheBoxCoding) {
  device::Predictions one_cell{2, {2, 2}, std::vector<float>(8), std::vector<float>(32, 1)};
  one_cell.coverage[3] = 1;
  EXPECT_THAT(find_objects(spec_with("clustering_config { clustering_algorithm: NMS }"), one_cell,
                           32, {10, 8}),
              testing::ElementsAre(Detection{0, {30, 30, 50, 50}, 1}));
}

TEST_F(Objects, WildOutputsGiveBoxesInsideTheImage) {
  using Limits = std::numeric_limits<float>;
  for (const json& vector : file["cases"]) {
    if (vector["path"] != "inference") continue;
    const spec::Inference spec = spec_of(vector);
    for (const float wild : {-3.0F, Limits::max(), Limits::lowest(), Limits::quiet_NaN()}) {
      device::Predictions frame = predictions(0);
      for (std::size_t i = 0; i < frame.boxes.size(); i += 3) frame.boxes[i] = wild;
      const auto objects = in_source_pixels(find_objects(spec, frame), kInput, {90, 70});
      for (const Detection& object : objects)
        EXPECT_EQ(object.box, object.box.clipped_to(Size{90, 70}));
    }
  }
}

}  // namespace
}  // namespace dnv2::detect
