#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string>
#include <string_view>

#include "spec/class_names.h"
#include "spec/experiment.h"
#include "spec/rules.h"

namespace dnv2::spec {
namespace {

constexpr std::uint32_t kCellSize = 16;

// The width or the height of the input, with the two edges of the crop window along it.
struct InputAxis {
  std::string_view size_name, start_name, end_name;
  std::uint32_t size, start, end;
};

void check_axis(const InputAxis& axis, bool is_cropped, const FieldRef& at) {
  if (axis.size % kCellSize != 0) {
    const std::uint32_t below = axis.size / kCellSize * kCellSize;
    (at / axis.size_name)
        .error("{} is not a multiple of {}; use {} or {}", axis.size, kCellSize, below,
               below + kCellSize);
    return;
  }
  if (is_cropped && axis.end != axis.start + axis.size && (at / axis.size_name).is_valid() &&
      (at / axis.start_name).is_valid()) {
    (at / axis.end_name)
        .error("must be {} + {} = {}, since the crop window is the network's input; found {}",
               axis.start_name, axis.size_name, axis.start + axis.size, axis.end);
  }
}

void check_preprocessing(const tao::Preprocessing& input, const FieldRef& at) {
  const bool is_cropped =
      (input.crop_left() | input.crop_top() | input.crop_right() | input.crop_bottom()) != 0;
  check_axis({"output_image_width", "crop_left", "crop_right", input.output_image_width(),
              input.crop_left(), input.crop_right()},
             is_cropped, at);
  check_axis({"output_image_height", "crop_top", "crop_bottom", input.output_image_height(),
              input.crop_top(), input.crop_bottom()},
             is_cropped, at);
  check_channels(static_cast<int>(input.output_image_channel()), at / "output_image_channel");
  if (input.output_image_min() > 0 && input.output_image_max() == 0) {
    (at / "output_image_max").error("must be set with output_image_min");
  }
  if (input.output_image_min() == 0 && input.output_image_max() > 0) {
    (at / "output_image_max").no_effect("output_image_min is not set");
  }
  if (input.output_image_min() > 0 && input.enable_auto_resize()) {
    (at / "enable_auto_resize").no_effect("output_image_min decides the size of an image");
  }
}

void check_augmentation(const tao::AugmentationConfig& augmentation, const FieldRef& at) {
  check_preprocessing(augmentation.preprocessing(), at / "preprocessing");

  const auto& spatial = augmentation.spatial_augmentation();
  const FieldRef warps = at / "spatial_augmentation";
  check_order(warps, "zoom_min", spatial.zoom_min(), "zoom_max", spatial.zoom_max());
  if (spatial.rotate_rad_max() > 2 * std::numbers::pi) {
    (warps / "rotate_rad_max")
        .warning("{} radians is more than a full turn; if it means degrees, write {:.3g}",
                 spatial.rotate_rad_max(), spatial.rotate_rad_max() * std::numbers::pi / 180);
  }

  const auto& color = augmentation.color_augmentation();
  if (augmentation.preprocessing().output_image_channel() == 1 &&
      (color.color_shift_stddev() > 0 || color.hue_rotation_max() > 0 ||
       color.saturation_shift_max() > 0 || color.contrast_scale_max() > 0)) {
    (at / "color_augmentation").no_effect("output_image_channel is 1");
  }
}

void check_auto_weighting(const tao::CostFunctionConfig& cost, const FieldRef& at) {
  if (!cost.enable_autoweighting()) return;
  float most = cost.max_objective_weight();
  if (most == 0) {
    (at / "max_objective_weight").warning("is taken as 1, since 0 would stop all learning");
    most = 1;
  }
  check_order(at, "min_objective_weight", cost.min_objective_weight(), "max_objective_weight",
              most);
  if (most < 0) (at / "max_objective_weight").error("must be above 0; found {}", most);
}

void check_schedule(const tao::Experiment& spec, const FieldRef& root) {
  const auto& rate = spec.training_config().learning_rate();
  const FieldRef at = root / "training_config" / "learning_rate";
  const auto& fixed = rate.soft_start_annealing_schedule();
  check_order(at / "soft_start_annealing_schedule", "soft_start", fixed.soft_start(), "annealing",
              fixed.annealing());

  if (!rate.has_early_stopping_annealing_schedule()) return;
  const std::uint32_t patience = rate.early_stopping_annealing_schedule().patience_steps();
  const std::uint32_t period = spec.evaluation_config().validation_period_during_training();
  const std::uint32_t epochs = spec.training_config().num_epochs();
  if ((patience < period || patience > epochs) &&
      (root / "training_config" / "num_epochs").is_valid()) {
    (at / "early_stopping_annealing_schedule" / "patience_steps")
        .error("must be from validation_period_during_training ({}) to num_epochs ({}); found {}",
               period, epochs, patience);
  }
}

void check_training(const tao::TrainingConfig& training, const FieldRef& at) {
  if (training.regularizer().type() == tao::TrainingConfig::Regularizer::NO_REG &&
      training.regularizer().weight() > 0 && !(at / "regularizer" / "type").is_written()) {
    (at / "regularizer" / "weight").no_effect("the regularizer has no type; add L1 or L2");
  }
  const auto& visualizer = training.visualizer();
  if (visualizer.enabled() && visualizer.infrequent_logging_frequency() > training.num_epochs() &&
      (at / "num_epochs").is_valid()) {
    (at / "visualizer" / "infrequent_logging_frequency")
        .warning("{} epochs between pictures is longer than the run of {}",
                 visualizer.infrequent_logging_frequency(), training.num_epochs());
  }
}

// Requires the field `low` to be below the field `high`, unless either is 0, which means unset.
void check_interval(const FieldRef& at, std::string_view low, float low_value,
                    std::string_view high, float high_value) {
  if (low_value != 0 && high_value != 0 && low_value >= high_value && (at / high).is_valid()) {
    (at / low).error("{} must be below {}, which is {}", low_value, high, high_value);
  }
}

void check_label_filter(const tao::LossMaskConfig::LabelFilter& filter, const FieldRef& at) {
  const FieldRef by_size = at / "bbox_dimensions_label_filter";
  const auto& size = filter.bbox_dimensions_label_filter();
  check_interval(by_size, "min_width", size.min_width(), "max_width", size.max_width());
  check_interval(by_size, "min_height", size.min_height(), "max_height", size.max_height());

  const FieldRef by_crop = at / "bbox_crop_label_filter";
  const auto& crop = filter.bbox_crop_label_filter();
  check_interval(by_crop, "crop_left", crop.crop_left(), "crop_right", crop.crop_right());
  check_interval(by_crop, "crop_top", crop.crop_top(), "crop_bottom", crop.crop_bottom());
  const std::array edges{crop.crop_left(), crop.crop_right(), crop.crop_top(), crop.crop_bottom()};
  if (const auto zeros = std::ranges::count(edges, 0.0F); zeros > 0 && zeros < std::ssize(edges)) {
    by_crop.warning("selects every box, since an edge is 0; for the input's own edge, write -1");
  }
}

void check_loss_masks(const tao::Experiment& spec, const FieldRef& root) {
  ClassNames mapped;
  if (!(root / "dataset_config" / "target_class_mapping").is_valid()) mapped.mark_incomplete();
  for (const auto& [key, target] : in_key_order(spec.dataset_config().target_class_mapping())) {
    mapped.add(target);
  }

  const auto& masks = spec.loss_mask_label_filter().objective_label_filter_configs();
  if (masks.empty() && (spec.loss_mask_label_filter().mask_multiplier() != 0 ||
                        spec.loss_mask_label_filter().preserve_ground_truth())) {
    (root / "loss_mask_label_filter").no_effect("it has no objective_label_filter_configs");
  }
  for (int i = 0; i < masks.size(); ++i) {
    const FieldRef at = (root / "loss_mask_label_filter" / "objective_label_filter_configs")[i];
    check_label_filter(masks[i].label_filter(), at / "label_filter");
    for (const std::string& name : masks[i].target_class_names()) {
      if (!mapped.is_unknown(name)) continue;
      (at / "target_class_names")
          .error("{:?} is not among the values of target_class_mapping{}", name, mapped.hint(name));
    }
  }
}

void check_tiles(const tao::Experiment& spec, const FieldRef& at) {
  const tao::Preprocessing& input = spec.augmentation_config().preprocessing();
  const auto is_scaled = [](float scale) { return scale != 0 && scale != 1; };
  if (input.enable_auto_resize() || input.output_image_min() > 0 || input.crop_left() > 0 ||
      input.crop_top() > 0 || is_scaled(input.scale_width()) || is_scaled(input.scale_height())) {
    at.error(
        "keeps images whole and at their own scale; remove enable_auto_resize, output_image_min, "
        "scale_* and crop_* from the preprocessing");
  }
  if (spec.training_config().learning_rate().has_early_stopping_annealing_schedule()) {
    at.error("gives no validation cost, which early stopping needs; use another schedule");
  }
}

void check_extensions(const tao::Experiment& spec, const FieldRef& at) {
  const tao::ExperimentExtensions& extensions = spec.extensions();
  if (extensions.has_recipe_version()) {
    const std::uint32_t version = extensions.recipe_version();
    if (version < 1 || version > kNewestRecipeVersion) {
      (at / "recipe_version")
          .error(
              "{} is unknown: versions start at 1, and the newest in this release is {}; use one "
              "of those, or upgrade",
              version, kNewestRecipeVersion);
    }
  }
  if (extensions.has_peak_learning_rate()) {
    if (extensions.recipe() != tao::ExperimentExtensions::MODERN) {
      (at / "peak_learning_rate")
          .no_effect("it belongs to recipe: MODERN; TAO's has training_config.learning_rate");
    } else if (extensions.peak_learning_rate() == 0) {
      (at / "peak_learning_rate").error("must be above 0; found 0");
    }
  }
  if (extensions.fine_tuning() &&
      (extensions.recipe_version() < 2 || spec.model_config().pretrained_model_file().empty())) {
    (at / "fine_tuning").no_effect("it needs a pretrained_model_file and recipe_version: 2");
  }
  if (extensions.tiles()) check_tiles(spec, at / "tiles");
  if (const auto& range = extensions.pixel_range(); extensions.has_pixel_range()) {
    check_interval(at / "pixel_range", "min", range.min(), "max", range.max());
  }
  const std::int64_t batch_size = spec.training_config().batch_size_per_gpu();
  if (extensions.accumulate_steps() > 1 &&
      batch_size * extensions.accumulate_steps() > std::numeric_limits<int>::max()) {
    (at / "accumulate_steps").error("is too many for batches of {} images", batch_size);
  }
}

}  // namespace

void check_rules(const tao::Experiment& spec, const FieldRef& root) {
  check_augmentation(spec.augmentation_config(), root / "augmentation_config");
  check_model(spec.model_config(), root / "model_config");
  check_classes(spec, root);
  check_auto_weighting(spec.cost_function_config(), root / "cost_function_config");
  check_schedule(spec, root);
  check_training(spec.training_config(), root / "training_config");
  check_loss_masks(spec, root);
  check_extensions(spec, root / "extensions");
}

}  // namespace dnv2::spec
