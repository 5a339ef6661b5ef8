// Small valid specs of each kind, and helpers that introduce mistakes into them.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/log.h"
#include "spec/load.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::spec {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

// A valid experiment spec. Tests refer to its line numbers, so do not move its lines.
inline constexpr std::string_view kExperimentText = R"(random_seed: 7
dataset_config {
  data_sources { tfrecords_path: "rec/*" image_directory_path: "data" }
  image_extension: "png"
  target_class_mapping { key: "crate" value: "crate" }
  target_class_mapping { key: "barrel" value: "drum" }
  validation_fold: 0
}
augmentation_config {
  preprocessing {
    output_image_width: 640
    output_image_height: 368
    output_image_channel: 3
    min_bbox_width: 2
    min_bbox_height: 3
  }
  spatial_augmentation { zoom_min: 0.5 zoom_max: 1.5 }
}
model_config {
  arch: "resnet"
  use_batch_norm: true objective_set { bbox { scale: 35.0 offset: 0.5 } cov {} }
}
training_config {
  batch_size_per_gpu: 8
  num_epochs: 40
  learning_rate { soft_start_annealing_schedule {
    min_learning_rate: 5e-6 max_learning_rate: 5e-4 soft_start: 0.1 annealing: 0.7 } }
  regularizer { type: L2 weight: 3e-9 }
  optimizer { adam { epsilon: 1e-7 beta1: 0.8 beta2: 0.99 } }
  cost_scaling { initial_exponent: 20 increment: 0.005 decrement: 1 }
}
cost_function_config {
  target_classes { name: "drum" class_weight: 2 coverage_foreground_weight: 0.05
    objectives { name: "bbox" initial_weight: 10 weight_target: 9 }
    objectives { name: "cov" initial_weight: 1 weight_target: 3 } }
  target_classes { name: "crate" class_weight: 1 coverage_foreground_weight: 0.1
    objectives [{ name: "cov" initial_weight: 4 weight_target: 5 }, { name: "bbox" initial_weight: 6 }] }
}
bbox_rasterizer_config {
  target_class_config { key: "crate" value { cov_center_x: 0.5 cov_center_y: 0.5 cov_radius_x: 1 cov_radius_y: 1 bbox_min_radius: 1 } }
  target_class_config { key: "drum" value {
    cov_center_x: 0.1 cov_center_y: 0.2 cov_radius_x: 0.3 cov_radius_y: 0.4 bbox_min_radius: 0.5 } }
  deadzone_radius: 0.67
}
postprocessing_config {
  target_class_config { key: "crate" value { clustering_config { dbscan_eps: 0.2 } } }
  target_class_config { key: "drum" value { clustering_config { dbscan_eps: 0.3 } } }
}
evaluation_config {
  validation_period_during_training: 5 first_validation_epoch: 2
  minimum_detection_ground_truth_overlap [{ key: "crate" value: 0.7 }, { key: "drum" value: 0.6 }]
  evaluation_box_config { key: "crate" value { maximum_height: 99 maximum_width: 98 } }
  evaluation_box_config { key: "drum" value {
    minimum_height: 1 minimum_width: 2 maximum_height: 30 maximum_width: 40 } }
}
)";

inline constexpr std::string_view kKittiText = R"(kitti_config {
  root_directory_path: "data" image_dir_name: "images" label_dir_name: "labels"
  partition_mode: "random" num_partitions: 2 val_split: 20 num_shards: 4
}
)";

inline constexpr std::string_view kCocoText = R"(coco_config {
  root_directory_path: "coco" num_partitions: 2 num_shards: 3
  img_dir_names: ["val", "train"] annotation_files: ["val.json", "train.json"]
}
)";

inline constexpr std::string_view kInferenceText = R"(inferencer_config {
  target_classes: ["crate", "drum"]
  image_width: 640 image_height: 368 image_channels: 3 batch_size: 4
  tlt_config { model: "model.hdf5" }
}
bbox_handler_config {
  classwise_bbox_handler_config { key: "crate" value { output_map: "box" } }
  classwise_bbox_handler_config { key: "drum" value {} }
}
)";

// Returns `text` with the first `from` replaced by `to`.
inline std::string edited(std::string_view text, std::string_view from, std::string_view to) {
  std::string result(text);
  return result.replace(result.find(from), from.size(), to);
}

class SpecTest : public testing::Test {
 protected:
  std::filesystem::path save(std::string_view text) const { return folder_.write("s.txt", text); }

  Experiment load(const Overrides& overrides = {}) const {
    return load_experiment(save(kExperimentText), overrides);
  }

  // Loads kExperimentText with `fields` inserted at the start of `block`.
  Experiment load_with(const std::string& block, const std::string& fields,
                       const Overrides& overrides = {}) const {
    const std::string text = edited(kExperimentText, block + " {", block + " { " + fields);
    return load_experiment(save(text), overrides);
  }

  // Returns check_spec()'s error message for `text`, with the file called "s.txt".
  std::string mistakes(std::string_view text, const Overrides& overrides = {}) const {
    return without_folder(test::error_of<InputError>([&] { check_spec(save(text), overrides); }));
  }

  // Returns the error message for `text`, and expects a single mistake, which takes one line.
  std::string only_mistake(std::string_view text, const Overrides& overrides = {}) const {
    std::string message = mistakes(text, overrides);
    EXPECT_THAT(message, Not(HasSubstr("\n")));
    return message;
  }

  std::string warnings() const { return without_folder(log_.text()); }
  auto warning_count() const { return std::ranges::count(log_.text(), '\n'); }

 private:
  std::string without_folder(std::string text) const {
    const std::string prefix = folder_.path() / "";
    while (text.find(prefix) != std::string::npos) text = edited(text, prefix, "");
    return text;
  }

  test::TempFolder folder_;
  log::Capture log_;
};

}  // namespace dnv2::spec
