// The bounds here lie far outside what published specs use. A field that is absent or faulty holds
// 0, so none is compared with another that is 0.
#include <cmath>
#include <cstdint>
#include <numbers>
#include <set>
#include <string_view>
#include <utility>

#include "backbones/catalog.h"
#include "spec/class_names.h"
#include "spec/doubts.h"

namespace dnv2::spec {
namespace {

bool is_fraction(float value) { return value > 0 && value < 1; }

void doubt_sources(const tao::DatasetConfig& dataset, const Place& at) {
  std::set<std::string_view> patterns;
  for (int i = 0; i < dataset.data_sources_size(); ++i) {
    if (patterns.insert(dataset.data_sources(i).tfrecords_path()).second) continue;
    ((at / "data_sources")[i] / "tfrecords_path")
        .warning("repeats an earlier source's, so its frames count twice");
  }
  if (dataset.has_validation_data_source() &&
      patterns.contains(dataset.validation_data_source().tfrecords_path())) {
    (at / "validation_data_source" / "tfrecords_path")
        .warning("is the training data, so AP will be too high; validation_fold holds a fold out");
  }
}

void doubt_factor(float factor, const Place& at) {
  if (factor > 10) at.warning("{} is a factor, not a percentage; 1 changes nothing", factor);
}

void doubt_length(float pixels, std::uint32_t input, std::string_view effect, const Place& at) {
  if (input == 0 || pixels < static_cast<float>(input)) return;
  at.warning("{} pixels is no less than the input's {}, so {}", pixels, input, effect);
}

void doubt_shift(float pixels, std::uint32_t input, const Place& at) {
  if (is_fraction(pixels)) at.warning("is in whole pixels, so {} shifts nothing", pixels);
  doubt_length(pixels, input, "images may be shifted out of it", at);
}

void doubt_flip(float probability, const Place& at) {
  if (probability == 1) at.warning("1 mirrors every image, so none is seen as it is; 0.5 mixes");
}

void doubt_warps(const tao::SpatialAugmentation& warps, const tao::Preprocessing& input,
                 const Place& at) {
  doubt_flip(warps.hflip_probability(), at / "hflip_probability");
  doubt_flip(warps.vflip_probability(), at / "vflip_probability");
  doubt_factor(warps.zoom_max(), at / "zoom_max");
  doubt_shift(warps.translate_max_x(), input.output_image_width(), at / "translate_max_x");
  doubt_shift(warps.translate_max_y(), input.output_image_height(), at / "translate_max_y");

  // An angle past a full turn has its own warning.
  const float angle = warps.rotate_rad_max();
  if (angle >= 2 && angle < 2 * std::numbers::pi && angle == std::floor(angle)) {
    (at / "rotate_rad_max")
        .warning("{} radians turns images upside down; if it means degrees, write {:.3g}", angle,
                 angle * std::numbers::pi / 180);
  }
  if (warps.rotate_probability() > 0 && !(at / "rotate_rad_max").is_written()) {
    (at / "rotate_probability").no_effect("rotate_rad_max is not set");
  }
}

void doubt_augmentation(const tao::AugmentationConfig& augmentation, const Place& at) {
  const tao::Preprocessing& input = augmentation.preprocessing();
  const Place sizes = at / "preprocessing";
  doubt_factor(input.scale_width(), sizes / "scale_width");
  doubt_factor(input.scale_height(), sizes / "scale_height");
  const std::string_view effect = "every box is dropped";
  doubt_length(input.min_bbox_width(), input.output_image_width(), effect,
               sizes / "min_bbox_width");
  doubt_length(input.min_bbox_height(), input.output_image_height(), effect,
               sizes / "min_bbox_height");
  doubt_warps(augmentation.spatial_augmentation(), input, at / "spatial_augmentation");

  if (const float hue = augmentation.color_augmentation().hue_rotation_max(); is_fraction(hue)) {
    (at / "color_augmentation" / "hue_rotation_max")
        .warning("is in degrees, so {} changes next to nothing; 25 is usual", hue);
  }
}

void doubt_fresh_network(const tao::ModelConfig& model, const Place& at) {
  const backbones::Backbone* backbone = backbones::find_backbone(model.arch());
  if (!model.pretrained_model_file().empty() || !(at / "pretrained_model_file").is_sound() ||
      backbone == nullptr || backbone->batch_norms == backbones::BatchNorms::kNever) {
    return;
  }
  if (!backbone->has_batch_norms(model.use_batch_norm())) {
    (at / "use_batch_norm")
        .warning("is off, and a network that starts from scratch learns poorly without it");
  } else if (model.freeze_bn()) {
    (at / "freeze_bn")
        .warning("keeps statistics that were never measured, with no pretrained_model_file");
  }
}

void doubt_ellipses(const tao::RasterizerConfig& rasterizer, const Place& at) {
  for (const auto& [key, ellipse] : in_key_order(rasterizer.target_class_config())) {
    for (const auto& [name, center] : {std::pair{"cov_center_x", ellipse.cov_center_x()},
                                       std::pair{"cov_center_y", ellipse.cov_center_y()}}) {
      if (is_fraction(center)) continue;
      (at[key] / name).warning("{} puts the covered cells on a box's edge; 0.5 is usual", center);
    }
  }
}

void doubt_objectives(const tao::CostFunctionConfig& cost, const Place& at) {
  for (int i = 0; i < cost.target_classes_size(); ++i) {
    const auto& objectives = cost.target_classes(i).objectives();
    for (int j = 0; j < objectives.size(); ++j) {
      const bool adapts = cost.enable_autoweighting();
      if ((adapts ? objectives[j].weight_target() : objectives[j].initial_weight()) > 0) continue;
      ((at[i] / "objectives")[j] / (adapts ? "weight_target" : "initial_weight"))
          .warning("is 0, so the head {:?} does not learn this class", objectives[j].name());
    }
  }
}

void doubt_peak_rate(float peak, std::string_view usual, const Place& at) {
  constexpr float kHighest = 0.02F;
  if (peak == 0 || (peak >= 1e-6F && peak <= kHighest)) return;
  at.warning("{} is far from the usual {}; training will probably {}", peak, usual,
             peak > kHighest ? "diverge" : "learn nothing");
}

void doubt_rates(const auto& schedule, const Place& at) {
  const float lowest = schedule.min_learning_rate();
  const float highest = schedule.max_learning_rate();
  if (lowest > highest && highest > 0) {
    (at / "min_learning_rate")
        .warning("{} is above max_learning_rate, {}; are they swapped?", lowest, highest);
  } else {
    doubt_peak_rate(highest, "5e-4", at / "max_learning_rate");
  }
}

void doubt_training(const tao::TrainingConfig& training, const Place& at) {
  const tao::LearningRate& rate = training.learning_rate();
  doubt_rates(rate.soft_start_annealing_schedule(),
              at / "learning_rate" / "soft_start_annealing_schedule");
  const Place stopping = at / "learning_rate" / "early_stopping_annealing_schedule";
  doubt_rates(rate.early_stopping_annealing_schedule(), stopping);
  const std::uint32_t rise = rate.early_stopping_annealing_schedule().soft_start_epochs();
  if (rise > training.num_epochs() && training.num_epochs() > 0) {
    (stopping / "soft_start_epochs")
        .warning("{} is longer than the run of {}, which never reaches max_learning_rate", rise,
                 training.num_epochs());
  }

  using Regularizer = tao::TrainingConfig::Regularizer;
  const Regularizer& penalty = training.regularizer();
  if (penalty.type() != Regularizer::NO_REG &&
      penalty.weight() > (penalty.type() == Regularizer::L1 ? 1e-4F : 1e-2F)) {
    (at / "regularizer" / "weight")
        .warning("{} outweighs the task, and drives weights to 0; 3e-9 is usual", penalty.weight());
  }

  const auto& adam = training.optimizer().adam();
  const Place optimizer = at / "optimizer" / "adam";
  if (adam.epsilon() > 1e-2F) {
    (optimizer / "epsilon").warning("{} smothers every update; 1e-8 is usual", adam.epsilon());
  }
  if (adam.beta1() > adam.beta2() && adam.beta2() > 0) {
    (optimizer / "beta1")
        .warning("{} is above beta2, {}; are they swapped?", adam.beta1(), adam.beta2());
  }
}

void doubt_clustering(const tao::ClusteringConfig& clustering, std::uint32_t input_height,
                      const Place& at) {
  const auto doubt_limit = [&](std::string_view name, float value, std::string_view effect) {
    if (value >= 1) (at / name).warning("is a fraction, and at {} {}", value, effect);
  };
  doubt_limit("coverage_threshold", clustering.coverage_threshold(), "no cell passes it");
  if (clustering.clustering_algorithm() != tao::ClusteringConfig::NMS) {
    doubt_limit("dbscan_eps", clustering.dbscan_eps(), "all boxes merge into one");
    doubt_length(clustering.minimum_bounding_box_height(), input_height, "nothing is detected",
                 at / "minimum_bounding_box_height");
  }
  if (clustering.clustering_algorithm() != tao::ClusteringConfig::DBSCAN) {
    doubt_limit("nms_confidence_threshold", clustering.nms_confidence_threshold(),
                "no box passes it");
    doubt_limit("nms_iou_threshold", clustering.nms_iou_threshold(), "no box is suppressed");
  }
}

void doubt_evaluation(const tao::Experiment& spec, const Place& at) {
  const tao::EvaluationConfig& evaluation = spec.evaluation_config();
  const std::uint32_t epochs = spec.training_config().num_epochs();
  if (evaluation.first_validation_epoch() > epochs && epochs > 0 &&
      spec.dataset_config().validation_case() != tao::DatasetConfig::VALIDATION_NOT_SET) {
    (at / "first_validation_epoch")
        .warning("{} is past num_epochs, {}, so only the last epoch is validated",
                 evaluation.first_validation_epoch(), epochs);
  }
  for (const auto& [key, iou] : in_key_order(evaluation.minimum_detection_ground_truth_overlap())) {
    if (is_fraction(iou)) continue;
    ((at / "minimum_detection_ground_truth_overlap")[key] / "value")
        .warning("at {}, {} matches a label; 0.5 is usual", iou,
                 iou == 0 ? "any box anywhere" : "only an exact copy");
  }
  const tao::Preprocessing& input = spec.augmentation_config().preprocessing();
  for (const auto& [key, sizes] : in_key_order(evaluation.evaluation_box_config())) {
    const Place filter = (at / "evaluation_box_config")[key];
    const std::string_view effect = "no box is scored";
    doubt_length(sizes.minimum_width(), input.output_image_width(), effect,
                 filter / "minimum_width");
    doubt_length(sizes.minimum_height(), input.output_image_height(), effect,
                 filter / "minimum_height");
  }
}

}  // namespace

void doubt_values(const tao::Experiment& spec, const Place& root) {
  doubt_sources(spec.dataset_config(), root / "dataset_config");
  doubt_augmentation(spec.augmentation_config(), root / "augmentation_config");
  doubt_fresh_network(spec.model_config(), root / "model_config");
  doubt_ellipses(spec.bbox_rasterizer_config(),
                 root / "bbox_rasterizer_config" / "target_class_config");
  doubt_objectives(spec.cost_function_config(), root / "cost_function_config" / "target_classes");
  doubt_training(spec.training_config(), root / "training_config");
  doubt_peak_rate(spec.extensions().peak_learning_rate(), "1e-3",
                  root / "extensions" / "peak_learning_rate");
  for (const auto& [key, entry] :
       in_key_order(spec.postprocessing_config().target_class_config())) {
    doubt_clustering(
        entry.clustering_config(), spec.augmentation_config().preprocessing().output_image_height(),
        (root / "postprocessing_config" / "target_class_config")[key] / "clustering_config");
  }
  doubt_evaluation(spec, root / "evaluation_config");
}

void doubt_values(const tao::Convert& spec, const Place& root) {
  const auto doubt_split = [](float split, const Place& at) {
    if (!is_fraction(split)) return;
    at.warning("is a percentage, so {0} holds out {0}% of the frames; for {1:.3g}%, write {1:.3g}",
               split, 100 * split);
  };
  if (spec.kitti_config().partition_mode() == "random") {
    doubt_split(spec.kitti_config().val_split(), root / "kitti_config" / "val_split");
  }
  doubt_split(spec.folder_config().val_split(), root / "folder_config" / "val_split");
}

void doubt_values(const tao::Inference& spec, const Place& root) {
  for (const auto& [key, handler] :
       in_key_order(spec.bbox_handler_config().classwise_bbox_handler_config())) {
    const tao::ClusteringConfig& clustering = handler.clustering_config();
    const Place at =
        (root / "bbox_handler_config" / "classwise_bbox_handler_config")[key] / "clustering_config";
    doubt_clustering(clustering, spec.inferencer_config().image_height(), at);
    if (handler.confidence_model() == "mean_cov" && clustering.dbscan_confidence_threshold() > 1) {
      (at / "dbscan_confidence_threshold")
          .warning("nothing passes {}, since a confidence under mean_cov is at most 1",
                   clustering.dbscan_confidence_threshold());
    }
  }
}

}  // namespace dnv2::spec
