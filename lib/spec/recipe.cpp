#include "spec/recipe.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"

namespace dnv2::spec {
namespace {

// The constants of one version of the recipe. Models and checkpoints record only the version, so a
// released row must never change: add a new one.
struct Numbers {
  float peak_learning_rate;
  float pretrained_learning_rate;  // the peak of a run that continues from a detector
  float warm_up;                   // the warm-up's length, as a fraction of the run
  float largest_log_zoom;
  float largest_shift;  // the largest translation, as a fraction of the input's shorter side
  float ellipse_radius;
  float least_ellipse_radius;
  float box_weight;  // the box loss's weight, where the coverage loss has weight 1
  float least_score;
  float suppressing_iou;
  LossSettings loss;
  backbones::HeadPrior head_prior;
  UpdateSettings update;  // its largest_norm is for one class, since the cost is a mean over them
  double mosaic = 0;      // the fraction of the epochs that have mosaics, rounded down
  float hold = 0;         // see WarmUpCosine
  // New layers need a high rate, at which trained ones would forget what they know.
  LayerRates from_timm;
  LayerRates fine_tuning;
  std::optional<float> edge_pixels;  // replaces head_prior's edge_distance, whatever the box scale
  bool resizes_on_reading = false;
  bool measures_last_statistics_fully = false;
};

constexpr std::array<Numbers, kNewestRecipeVersion> kVersions = {{
    {.peak_learning_rate = 1e-3F,
     .pretrained_learning_rate = 1e-3F,
     .warm_up = 0.05F,
     .largest_log_zoom = 0.25F,
     .largest_shift = 0.1F,
     .ellipse_radius = 0.5F,
     .least_ellipse_radius = 0.75F,
     .box_weight = 2,
     .least_score = 0.01F,
     .suppressing_iou = 0.4F,
     .loss = {LossKind::kQuality, /*positive_coverage=*/0.3F, /*distance_weight=*/0.1F},
     // A logit of -4 makes an untrained cell predict a coverage of about 2%.
     .head_prior = {.coverage_logit = -4, .edge_distance = 1, .kernel_deviation = 0.01}},
    {.peak_learning_rate = 5e-3F,
     .pretrained_learning_rate = 1e-3F,
     .warm_up = 0.05F,
     .largest_log_zoom = 0.25F,
     .largest_shift = 0.1F,
     // The ellipse serves only to count the boxes that get no cell, and in the spec for TAO.
     .ellipse_radius = 0.5F,
     .least_ellipse_radius = 0.75F,
     .box_weight = 2,
     .least_score = 0.01F,
     .suppressing_iou = 0.5F,
     .loss = {.kind = LossKind::kAligned,
              .distance_weight = 0.5F,
              .assignment = {.cells_per_object = 10, .score_power = 0.5F, .iou_power = 6}},
     .head_prior = {.coverage_logit = -4.6F, .kernel_deviation = 0.01},
     .update =
         {.weight_decay = 0.05F, .largest_norm = 3, .muon_momentum = 0.95F, .averaging = 0.998F},
     .mosaic = 0.9,
     .hold = 0.5F,
     .from_timm = {.backbone = 0.04F},
     .fine_tuning = {.backbone = 0.04F, .pyramid = 0.4F, .heads = 5},
     .edge_pixels = 10,
     .resizes_on_reading = true,
     .measures_last_statistics_fully = true},
}};

// Returns the spec's version of the constants. An unknown version is clamped; the rules report it.
const Numbers& numbers_of(const tao::ExperimentExtensions& extensions) {
  return kVersions.at(std::clamp(extensions.recipe_version(), 1U, kNewestRecipeVersion) - 1);
}

bool is_modern(const tao::ExperimentExtensions& extensions) {
  return extensions.recipe() == tao::ExperimentExtensions::MODERN;
}

bool is_from_timm(const std::filesystem::path& pretrained) {
  const std::string extension = lower_extension(pretrained);
  const bool is_detector = extension == ".hdf5" || extension == ".onnx";
  return extension == ".safetensors" || (pretrained.string().starts_with("hf://") && !is_detector);
}

float peak_learning_rate(const tao::ExperimentExtensions& extensions,
                         const std::filesystem::path& pretrained) {
  if (extensions.has_peak_learning_rate()) return extensions.peak_learning_rate();
  const Numbers& numbers = numbers_of(extensions);
  return pretrained.empty() || is_from_timm(pretrained) ? numbers.peak_learning_rate
                                                        : numbers.pretrained_learning_rate;
}

bool asks_for_nms(const tao::PostprocessingConfig::TargetClass& entry) {
  return entry.clustering_config().clustering_algorithm() == tao::ClusteringConfig::NMS;
}

bool is_for_dbscan(const tao::PostprocessingConfig::TargetClass& entry) {
  return !asks_for_nms(entry) && entry.clustering_config().dbscan_eps() > 0;
}

// Sets the recipe's zooms and shifts. Flips and rotations depend on the data, so the spec's stay.
void set_warps(const Numbers& numbers, tao::AugmentationConfig& augmentation) {
  if (!augmentation.has_spatial_augmentation()) {
    augmentation.mutable_spatial_augmentation()->set_hflip_probability(0.5F);
  }
  const tao::Preprocessing& input = augmentation.preprocessing();
  const float shorter = std::min(input.output_image_width(), input.output_image_height());
  tao::SpatialAugmentation& warps = *augmentation.mutable_spatial_augmentation();
  warps.set_zoom_min(std::exp(-numbers.largest_log_zoom));
  warps.set_zoom_max(std::exp(numbers.largest_log_zoom));
  warps.set_translate_max_x(std::round(numbers.largest_shift * shorter));
  warps.set_translate_max_y(warps.translate_max_x());
}

void set_objectives(const Numbers& numbers, tao::CostFunctionConfig::TargetClass& target) {
  if (target.class_weight() == 0) target.set_class_weight(1);
  target.set_coverage_foreground_weight(0.5F);
  target.clear_objectives();
  for (const auto& [name, weight] : {std::pair{"cov", 1.0F}, {"bbox", numbers.box_weight}}) {
    tao::CostFunctionConfig::Objective& objective = *target.add_objectives();
    objective.set_name(name);
    objective.set_initial_weight(weight);
    objective.set_weight_target(weight);
  }
}

void set_ellipse(const Numbers& numbers, tao::RasterizerConfig::Ellipse& ellipse) {
  ellipse.set_cov_center_x(0.5F);
  ellipse.set_cov_center_y(0.5F);
  ellipse.set_cov_radius_x(numbers.ellipse_radius);
  ellipse.set_cov_radius_y(numbers.ellipse_radius);
  ellipse.set_bbox_min_radius(numbers.least_ellipse_radius);
}

// Switches a class to NMS. It keeps its own thresholds, unless they were chosen for DBSCAN.
void set_nms(const Numbers& numbers, const std::string& name,
             tao::PostprocessingConfig& postprocessing) {
  auto& table = *postprocessing.mutable_target_class_config();
  const auto given = std::ranges::find_if(
      table, [&](const auto& entry) { return ascii_lower(entry.first) == ascii_lower(name); });
  auto& entry = given == table.end() ? table[name] : given->second;
  tao::ClusteringConfig& nms = *entry.mutable_clustering_config();
  if (is_for_dbscan(entry)) {
    const tao::ClusteringConfig written = std::exchange(nms, {});
    nms.set_nms_confidence_threshold(written.nms_confidence_threshold());
    nms.set_nms_iou_threshold(written.nms_iou_threshold());
  }
  nms.set_clustering_algorithm(tao::ClusteringConfig::NMS);
  if (nms.coverage_threshold() == 0) nms.set_coverage_threshold(numbers.least_score);
  if (nms.nms_iou_threshold() == 0) nms.set_nms_iou_threshold(numbers.suppressing_iou);
}

// Sets the optimiser, and the schedule that stands in for the cosine in the spec exported for TAO.
void set_optimizer(const Numbers& numbers, tao::TrainingConfig& training) {
  training.clear_learning_rate();
  auto& schedule = *training.mutable_learning_rate()->mutable_soft_start_annealing_schedule();
  schedule.set_min_learning_rate(numbers.peak_learning_rate / 100);
  schedule.set_max_learning_rate(numbers.peak_learning_rate);
  schedule.set_soft_start(numbers.warm_up);
  schedule.set_annealing(0.5F);

  const AdamSettings usual;
  tao::TrainingConfig::Adam& adam = *training.mutable_optimizer()->mutable_adam();
  adam.set_epsilon(usual.epsilon);
  adam.set_beta1(usual.beta1);
  adam.set_beta2(usual.beta2);

  training.mutable_regularizer();
  if (training.has_cost_scaling()) return;
  tao::TrainingConfig::CostScaling& unused = *training.mutable_cost_scaling();
  unused.set_initial_exponent(20);
  unused.set_increment(0.005);
  unused.set_decrement(1);
}

std::vector<FieldRef> fields_set_by_recipe(const tao::Experiment& written, const FieldRef& root) {
  const FieldRef warps = root / "augmentation_config" / "spatial_augmentation";
  const FieldRef cost = root / "cost_function_config";
  const FieldRef training = root / "training_config";
  std::vector<FieldRef> fields = {warps / "zoom_min", warps / "zoom_max", warps / "translate_max_x",
                                  warps / "translate_max_y", root / "bbox_rasterizer_config"};
  const int classes = written.cost_function_config().target_classes_size();
  for (int i = 0; i < classes; ++i) {
    fields.push_back((cost / "target_classes")[i] / "coverage_foreground_weight");
  }
  fields.insert(fields.end(), {cost / "enable_autoweighting", training / "learning_rate",
                               training / "optimizer"});
  for (int i = 0; i < classes; ++i) fields.push_back((cost / "target_classes")[i] / "objectives");
  return fields;
}

std::vector<std::string> replaced_field_names(const tao::Experiment& written,
                                              const FieldRef& root) {
  std::vector<std::string> fields;
  for (const FieldRef& field : fields_set_by_recipe(written, root)) {
    const std::string name = field.path().substr(field.path().rfind('.') + 1);
    const bool is_written = field.is_written() || field[0].is_written();
    if (is_written && std::ranges::count(fields, name) == 0) fields.push_back(name);
  }
  if (std::ranges::any_of(written.postprocessing_config().target_class_config(),
                          [](const auto& entry) { return is_for_dbscan(entry.second); })) {
    fields.emplace_back("each clustering_config that does not ask for NMS");
  }
  return fields;
}

}  // namespace

tao::Experiment with_recipe(tao::Experiment spec) {
  if (!is_modern(spec.extensions())) return spec;

  if (!spec.extensions().has_scoring()) {
    spec.mutable_extensions()->set_scoring(tao::ExperimentExtensions::EXACT);
  }
  const Numbers& numbers = numbers_of(spec.extensions());
  // Do not create missing blocks, so that validation still reports them as missing.
  if (spec.has_augmentation_config()) set_warps(numbers, *spec.mutable_augmentation_config());
  if (spec.has_training_config()) set_optimizer(numbers, *spec.mutable_training_config());
  if (!spec.has_cost_function_config()) return spec;

  spec.mutable_cost_function_config()->clear_enable_autoweighting();
  spec.clear_bbox_rasterizer_config();
  auto& ellipses = *spec.mutable_bbox_rasterizer_config()->mutable_target_class_config();
  for (auto& target : *spec.mutable_cost_function_config()->mutable_target_classes()) {
    set_objectives(numbers, target);
    set_ellipse(numbers, ellipses[target.name()]);
    set_nms(numbers, target.name(), *spec.mutable_postprocessing_config());
  }
  return spec;
}

tao::Experiment with_recipe_for_rules(tao::Experiment spec, const FieldRef& root) {
  if (!(root / "extensions" / "recipe").is_valid()) {
    spec.mutable_extensions()->set_recipe(tao::ExperimentExtensions::MODERN);
  }
  if (is_modern(spec.extensions()) && spec.cost_function_config().target_classes().empty()) {
    (root / "bbox_rasterizer_config").mark_invalid();
    (root / "postprocessing_config").mark_invalid();
  }
  return with_recipe(std::move(spec));
}

void complete_recipe(const tao::ExperimentExtensions& extensions, Experiment& experiment) {
  if (!is_modern(extensions)) return;
  const Numbers& numbers = numbers_of(extensions);
  experiment.recipe = Recipe::kModern;
  experiment.augmentation.spatial.zooming = Zooming::kCentered;
  experiment.model.head_prior = numbers.head_prior;
  if (numbers.edge_pixels) {
    experiment.model.head_prior->edge_distance =
        *numbers.edge_pixels / experiment.model.box_coding.scale;
  }
  experiment.training.loss = numbers.loss;
  experiment.training.learning_rate =
      WarmUpCosine{peak_learning_rate(extensions, experiment.model.pretrained_model_file),
                   numbers.warm_up, numbers.hold};
  if (is_from_timm(experiment.model.pretrained_model_file)) {
    experiment.training.layer_rates = numbers.from_timm;
  } else if (extensions.fine_tuning() && !experiment.model.pretrained_model_file.empty()) {
    experiment.training.layer_rates = numbers.fine_tuning;
  }
  for (TargetClass& target : experiment.classes) target.ellipse.keeps_shape = false;
  experiment.training.update = numbers.update;
  experiment.training.update.largest_norm /= experiment.classes.size();
  experiment.training.measures_last_statistics_fully = numbers.measures_last_statistics_fully;
  experiment.augmentation.mosaic_epochs =
      static_cast<int>(numbers.mosaic * experiment.training.num_epochs);
  experiment.augmentation.preprocessing.resizes_on_reading = numbers.resizes_on_reading;
}

bool resizes_on_reading(const tao::ExperimentExtensions& extensions) {
  return is_modern(extensions) && numbers_of(extensions).resizes_on_reading;
}

void refuse_replaced_overrides(const tao::Experiment& written, const FieldRef& root, bool trains) {
  if (!is_modern(written.extensions())) return;
  const auto refuse = [](const FieldRef& field, std::string_view remedy) {
    if (field.is_overridden()) field.error("has no effect: the MODERN recipe sets it; {}", remedy);
  };
  for (const auto& [key, entry] : written.postprocessing_config().target_class_config()) {
    if (asks_for_nms(entry)) continue;
    const FieldRef at =
        (root / "postprocessing_config" / "target_class_config")[key] / "clustering_config";
    refuse(at / "clustering_algorithm", "it always clusters with NMS");
    if (!is_for_dbscan(entry)) continue;
    for (const char* field :
         {"coverage_threshold", "minimum_bounding_box_height", "dbscan_confidence_threshold"}) {
      refuse(at / field, "set nms_confidence_threshold, or clustering_algorithm: NMS too");
    }
  }
  if (!trains) return;
  for (const FieldRef& field : fields_set_by_recipe(written, root)) {
    refuse(field, field.path().ends_with("learning_rate")
                      ? "set extensions.peak_learning_rate"
                      : "set extensions.recipe=TAO to choose it");
  }
}

void announce_recipe(const tao::Experiment& written, const FieldRef& root) {
  if (!is_modern(written.extensions())) return;
  const std::vector<std::string> fields = replaced_field_names(written, root);
  log::info(
      "The MODERN recipe (version {}) brings its own targets, cost, optimiser, augmentation and "
      "NMS, and a cosine "
      "schedule that peaks at {:g}{}{}",
      std::max(written.extensions().recipe_version(), 1U),
      peak_learning_rate(written.extensions(), written.model_config().pretrained_model_file()),
      fields.empty() ? "" : ". It replaces these fields of the spec: ", fmt::join(fields, ", "));
}

}  // namespace dnv2::spec
