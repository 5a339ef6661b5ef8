// Warns about implausible numbers; the bounds lie far outside what published specs use. An absent
// or invalid field holds 0, so no field is compared with another that is 0.
#include <cmath>
#include <cstdint>
#include <numbers>
#include <set>
#include <string_view>
#include <utility>

#include "model/backbones/catalog.h"
#include "spec/class_names.h"
#include "spec/rules.h"

namespace dnv2::spec {
namespace {

bool is_fraction(float value) { return value > 0 && value < 1; }

void warn_about_sources(const tao::DatasetConfig& dataset, const FieldRef& at) {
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

void warn_about_factor(float factor, const FieldRef& at) {
  if (factor > 10) at.warning("{} is a factor, not a percentage; 1 changes nothing", factor);
}

void warn_about_length(float pixels, std::uint32_t input, std::string_view effect,
                       const FieldRef& at) {
  if (input == 0 || pixels < static_cast<float>(input)) return;
  at.warning("{} pixels is no less than the input's {}, so {}", pixels, input, effect);
}

void warn_about_shift(float pixels, std::uint32_t input, const FieldRef& at) {
  if (is_fraction(pixels)) at.warning("is in whole pixels, so {} shifts nothing", pixels);
  warn_about_length(pixels, input, "images may be shifted out of it", at);
}

void warn_about_flip(float probability, const FieldRef& at) {
  if (probability == 1) at.warning("1 mirrors every image, so none is seen as it is; 0.5 mixes");
}

void warn_about_warps(const tao::SpatialAugmentation& warps, const tao::Preprocessing& input,
                      const FieldRef& at) {
  warn_about_flip(warps.hflip_probability(), at / "hflip_probability");
  warn_about_flip(warps.vflip_probability(), at / "vflip_probability");
  warn_about_factor(warps.zoom_max(), at / "zoom_max");
  warn_about_shift(warps.translate_max_x(), input.output_image_width(), at / "translate_max_x");
  warn_about_shift(warps.translate_max_y(), input.output_image_height(), at / "translate_max_y");

  // check_rules() warns about angles beyond a full turn.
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

void warn_about_augmentation(const tao::AugmentationConfig& augmentation, const FieldRef& at) {
  const tao::Preprocessing& input = augmentation.preprocessing();
  const FieldRef sizes = at / "preprocessing";
  warn_about_factor(input.scale_width(), sizes / "scale_width");
  warn_about_factor(input.scale_height(), sizes / "scale_height");
  const std::string_view effect = "every box is dropped";
  warn_about_length(input.min_bbox_width(), input.output_image_width(), effect,
                    sizes / "min_bbox_width");
  warn_about_length(input.min_bbox_height(), input.output_image_height(), effect,
                    sizes / "min_bbox_height");
  warn_about_warps(augmentation.spatial_augmentation(), input, at / "spatial_augmentation");

  if (const float hue = augmentation.color_augmentation().hue_rotation_max(); is_fraction(hue)) {
    (at / "color_augmentation" / "hue_rotation_max")
        .warning("is in degrees, so {} changes next to nothing; 25 is usual", hue);
  }
}

void warn_about_fresh_network(const tao::ModelConfig& model, const FieldRef& at) {
  const backbones::Backbone* backbone = backbones::find_backbone(model.arch());
  if (!model.pretrained_model_file().empty() || !(at / "pretrained_model_file").is_valid() ||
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

void warn_about_ellipses(const tao::RasterizerConfig& rasterizer, const FieldRef& at) {
  for (const auto& [key, ellipse] : in_key_order(rasterizer.target_class_config())) {
    for (const auto& [name, center] : {std::pair{"cov_center_x", ellipse.cov_center_x()},
                                       std::pair{"cov_center_y", ellipse.cov_center_y()}}) {
      if (is_fraction(center)) continue;
      (at[key] / name).warning("{} puts the covered cells on a box's edge; 0.5 is usual", center);
    }
  }
}

void warn_about_objectives(const tao::CostFunctionConfig& cost, const FieldRef& at) {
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

void warn_about_peak_rate(float peak, std::string_view usual, const FieldRef& at) {
  constexpr float kHighest = 0.02F;
  if (peak == 0 || (peak >= 1e-6F && peak <= kHighest)) return;
  at.warning("{} is far from the usual {}; training will probably {}", peak, usual,
             peak > kHighest ? "diverge" : "learn nothing");
}

void warn_about_rates(const auto& schedule, const FieldRef& at) {
  const float lowest = schedule.min_learning_rate();
  const float highest = schedule.max_learning_rate();
  if (lowest > highest && highest > 0) {
    (at / "min_learning_rate")
        .warning("{} is above max_learning_rate, {}; are they swapped?", lowest, highest);
  } else {
    warn_about_peak_rate(highest, "5e-4", at / "max_learning_rate");
  }
}

void warn_about_training(const tao::TrainingConfig& training, const FieldRef& at) {
  const tao::LearningRate& rate = training.learning_rate();
  warn_about_rates(rate.soft_start_annealing_schedule(),
                   at / "learning_rate" / "soft_start_annealing_schedule");
  const FieldRef stopping = at / "learning_rate" / "early_stopping_annealing_schedule";
  warn_about_rates(rate.early_stopping_annealing_schedule(), stopping);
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
  const FieldRef optimizer = at / "optimizer" / "adam";
  if (adam.epsilon() > 1e-2F) {
    (optimizer / "epsilon").warning("{} smothers every update; 1e-8 is usual", adam.epsilon());
  }
  if (adam.beta1() > adam.beta2() && adam.beta2() > 0) {
    (optimizer / "beta1")
        .warning("{} is above beta2, {}; are they swapped?", adam.beta1(), adam.beta2());
  }
}

void warn_about_clustering(const tao::ClusteringConfig& clustering, std::uint32_t input_height,
                           const FieldRef& at) {
  const auto warn_about_limit = [&](std::string_view name, float value, std::string_view effect) {
    if (value >= 1) (at / name).warning("is a fraction, and at {} {}", value, effect);
  };
  warn_about_limit("coverage_threshold", clustering.coverage_threshold(), "no cell passes it");
  if (clustering.clustering_algorithm() != tao::ClusteringConfig::NMS) {
    warn_about_limit("dbscan_eps", clustering.dbscan_eps(), "all boxes merge into one");
    warn_about_length(clustering.minimum_bounding_box_height(), input_height, "nothing is detected",
                      at / "minimum_bounding_box_height");
  }
  if (clustering.clustering_algorithm() != tao::ClusteringConfig::DBSCAN) {
    warn_about_limit("nms_confidence_threshold", clustering.nms_confidence_threshold(),
                     "no box passes it");
    warn_about_limit("nms_iou_threshold", clustering.nms_iou_threshold(), "no box is suppressed");
  }
}

void warn_about_evaluation(const tao::Experiment& spec, const FieldRef& root) {
  const FieldRef at = root / "evaluation_config";
  const bool is_shortened = (root / "training_config" / "num_epochs").is_overridden();
  const tao::EvaluationConfig& evaluation = spec.evaluation_config();
  const std::uint32_t epochs = spec.training_config().num_epochs();
  if (evaluation.first_validation_epoch() > epochs && epochs > 0 && !is_shortened &&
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
    const FieldRef filter = (at / "evaluation_box_config")[key];
    const std::string_view effect = "no box is scored";
    warn_about_length(sizes.minimum_width(), input.output_image_width(), effect,
                      filter / "minimum_width");
    warn_about_length(sizes.minimum_height(), input.output_image_height(), effect,
                      filter / "minimum_height");
  }
}

}  // namespace

void warn_about_values(const tao::Experiment& spec, const FieldRef& root) {
  warn_about_sources(spec.dataset_config(), root / "dataset_config");
  warn_about_augmentation(spec.augmentation_config(), root / "augmentation_config");
  warn_about_fresh_network(spec.model_config(), root / "model_config");
  warn_about_ellipses(spec.bbox_rasterizer_config(),
                      root / "bbox_rasterizer_config" / "target_class_config");
  warn_about_objectives(spec.cost_function_config(),
                        root / "cost_function_config" / "target_classes");
  warn_about_training(spec.training_config(), root / "training_config");
  warn_about_peak_rate(spec.extensions().peak_learning_rate(), "1e-3 to 5e-3",
                       root / "extensions" / "peak_learning_rate");
  for (const auto& [key, entry] :
       in_key_order(spec.postprocessing_config().target_class_config())) {
    warn_about_clustering(
        entry.clustering_config(), spec.augmentation_config().preprocessing().output_image_height(),
        (root / "postprocessing_config" / "target_class_config")[key] / "clustering_config");
  }
  warn_about_evaluation(spec, root);
}

void warn_about_values(const tao::Convert& spec, const FieldRef& root) {
  const auto warn_about_split = [](float split, const FieldRef& at) {
    if (!is_fraction(split)) return;
    at.warning("is a percentage, so {0} holds out {0}% of the frames; for {1:.3g}%, write {1:.3g}",
               split, 100 * split);
  };
  if (spec.kitti_config().partition_mode() == "random") {
    warn_about_split(spec.kitti_config().val_split(), root / "kitti_config" / "val_split");
  }
  warn_about_split(spec.folder_config().val_split(), root / "folder_config" / "val_split");
}

void warn_about_values(const tao::Inference& spec, const FieldRef& root) {
  for (const auto& [key, handler] :
       in_key_order(spec.bbox_handler_config().classwise_bbox_handler_config())) {
    const tao::ClusteringConfig& clustering = handler.clustering_config();
    const FieldRef at =
        (root / "bbox_handler_config" / "classwise_bbox_handler_config")[key] / "clustering_config";
    warn_about_clustering(clustering, spec.inferencer_config().image_height(), at);
    if (handler.confidence_model() == "mean_cov" && clustering.dbscan_confidence_threshold() > 1) {
      (at / "dbscan_confidence_threshold")
          .warning("nothing passes {}, since a confidence under mean_cov is at most 1",
                   clustering.dbscan_confidence_threshold());
    }
  }
}

}  // namespace dnv2::spec
