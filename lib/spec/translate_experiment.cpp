#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "model/backbones/catalog.h"
#include "spec/class_names.h"
#include "spec/recipe.h"
#include "spec/translate.h"

namespace dnv2::spec {
namespace {

// Narrows a field to int. check_fields() has made sure that it fits.
int to_int(std::uint32_t value) { return static_cast<int>(value); }

// Returns `fallback` for 0, since proto3 cannot tell 0 from an absent number.
template <typename Number>
Number or_default(Number value, Number fallback) {
  return value == 0 ? fallback : value;
}

DataSource to_data_source(const tao::DataSource& data, const Source& source,
                          const std::string& path) {
  return {.tfrecords_path = data.tfrecords_path(),
          .image_directory_path = data.image_directory_path(),
          .tfrecords_location = source.locate(path + ".tfrecords_path"),
          .image_directory_location = source.locate(path + ".image_directory_path"),
          .weight = or_default(data.source_weight(), 1.0F)};
}

Dataset to_dataset(const tao::DatasetConfig& config, const ClassNames& classes,
                   const Source& source) {
  const std::string& extension = config.image_extension();
  Dataset dataset{.image_extension = extension.substr(extension.starts_with('.') ? 1 : 0)};
  for (int i = 0; i < config.data_sources_size(); ++i) {
    dataset.sources.push_back(to_data_source(config.data_sources(i), source,
                                             fmt::format("dataset_config.data_sources[{}]", i)));
  }
  if (config.sampling_mode() == tao::DatasetConfig::UNIFORM && dataset.sources.size() > 1) {
    dataset.sampling = Sampling::kEachSource;
  }
  if (config.has_validation_fold()) dataset.validation_fold = to_int(config.validation_fold());
  if (config.has_validation_data_source()) {
    dataset.validation_source = to_data_source(config.validation_data_source(), source,
                                               "dataset_config.validation_data_source");
  }
  for (const auto& [name, target] : config.target_class_mapping()) {
    // Skip a mapping to a class that is not trained: such a class is only for loss masks to select.
    if (const auto index = classes.index_of(target)) {
      dataset.class_mapping[ascii_lower(name)] = *index;
    }
  }
  return dataset;
}

std::optional<SideLengths> to_side_lengths(const tao::Preprocessing& input) {
  if (input.output_image_min() == 0) return std::nullopt;
  return SideLengths{to_int(input.output_image_min()), to_int(input.output_image_max())};
}

backbones::Design to_design(const tao::ModelConfig& config) {
  const backbones::Backbone& backbone = *backbones::find_backbone(config.arch());
  const auto& heads = config.objective_set();
  backbones::Design design{
      .arch = config.arch(),
      .num_layers = or_default(config.num_layers(), backbones::Design{}.num_layers),
      .freeze_bn = config.freeze_bn(),
      .use_batch_norm = backbone.has_batch_norms(config.use_batch_norm()),
      .use_pooling = config.use_pooling(),
      .all_projections = config.all_projections(),
      .head_inputs = {.cov = heads.cov().input(), .bbox = heads.bbox().input()}};
  // TAO's schema stores block numbers as floats. The rules have warned about any unknown ones.
  for (const float block : config.freeze_blocks()) {
    if (backbone.has_block(block)) design.freeze_blocks.push_back(static_cast<int>(block));
  }
  return design;
}

Model to_model(const tao::ModelConfig& config) {
  const auto& bbox = config.objective_set().bbox();
  Model model{to_design(config)};
  model.pretrained_model_file = config.pretrained_model_file();
  model.load_graph = config.load_graph();
  model.allow_loaded_model_modification = config.allow_loaded_model_modification();
  model.freeze_pretrained_layers = config.freeze_pretrained_layers();
  model.box_coding = {.scale = bbox.scale(), .offset = bbox.offset()};
  model.trains_in_float16 =
      config.training_precision().backend_floatx() == tao::ModelConfig::TrainingPrecision::FLOAT16;
  return model;
}

ClassCost to_class_cost(const tao::CostFunctionConfig::TargetClass& config) {
  const int cov_index = config.objectives(0).name() == "cov" ? 0 : 1;
  const auto& cov = config.objectives(cov_index);
  const auto& bbox = config.objectives(1 - cov_index);
  return {.class_weight = config.class_weight(),
          .coverage_foreground_weight = config.coverage_foreground_weight(),
          .initial_weight = {.cov = cov.initial_weight(), .bbox = bbox.initial_weight()},
          .weight_target = {.cov = cov.weight_target(), .bbox = bbox.weight_target()}};
}

CoverageEllipse to_ellipse(const tao::RasterizerConfig::Ellipse& config) {
  return {.center_x = config.cov_center_x(),
          .center_y = config.cov_center_y(),
          .radius_x = config.cov_radius_x(),
          .radius_y = config.cov_radius_y(),
          .min_radius = config.bbox_min_radius()};
}

ClusteringAlgorithm to_algorithm(tao::ClusteringConfig::Algorithm algorithm) {
  if (algorithm == tao::ClusteringConfig::NMS) return ClusteringAlgorithm::kNms;
  if (algorithm == tao::ClusteringConfig::HYBRID) return ClusteringAlgorithm::kHybrid;
  return ClusteringAlgorithm::kDbscan;
}

// Returns a per-class map's values in class order. A class without an entry gets an empty value.
template <typename Table>
auto in_class_order(const Table& table, const ClassNames& classes) {
  std::vector<typename Table::mapped_type> values(classes.all().size());
  for (const auto& [name, value] : table) {
    if (const auto index = classes.index_of(name)) values[*index] = value;
  }
  return values;
}

std::vector<TargetClass> to_classes(const tao::Experiment& spec, const ClassNames& names) {
  const auto& evaluation = spec.evaluation_config();
  const auto ellipses = in_class_order(spec.bbox_rasterizer_config().target_class_config(), names);
  const auto outputs = in_class_order(spec.postprocessing_config().target_class_config(), names);
  const auto overlaps = in_class_order(evaluation.minimum_detection_ground_truth_overlap(), names);
  const auto sizes = in_class_order(evaluation.evaluation_box_config(), names);
  const auto drawings =
      in_class_order(spec.training_config().visualizer().target_class_config(), names);

  std::vector<TargetClass> classes;
  for (const auto& target : spec.cost_function_config().target_classes()) {
    const std::size_t i = classes.size();
    classes.push_back(
        {.name = target.name(),
         .cost = to_class_cost(target),
         .ellipse = to_ellipse(ellipses[i]),
         .clustering = translate(outputs[i].clustering_config()),
         .evaluation = {.minimum_overlap = overlaps[i],
                        .minimum_size = {sizes[i].minimum_width(), sizes[i].minimum_height()},
                        .maximum_size = {sizes[i].maximum_width(), sizes[i].maximum_height()}},
         .drawing_threshold = drawings[i].coverage_threshold()});
  }
  return classes;
}

Regularizer to_regularizer(const tao::TrainingConfig::Regularizer& config) {
  return {.l1 = config.type() == tao::TrainingConfig::Regularizer::L1 ? config.weight() : 0,
          .l2 = config.type() == tao::TrainingConfig::Regularizer::L2 ? config.weight() : 0};
}

Visualizer to_visualizer(const tao::VisualizerConfig& config) {
  return {
      .enabled = config.enabled(),
      .num_images = to_int(config.num_images()),
      .scalar_logging_frequency = or_default(to_int(config.scalar_logging_frequency()), 10),
      .infrequent_logging_frequency = or_default(to_int(config.infrequent_logging_frequency()), 1)};
}

LearningRate to_learning_rate(const tao::TrainingConfig& config) {
  if (config.learning_rate().has_early_stopping_annealing_schedule()) {
    const auto& rate = config.learning_rate().early_stopping_annealing_schedule();
    return EarlyStoppingAnnealing{.min_learning_rate = rate.min_learning_rate(),
                                  .max_learning_rate = rate.max_learning_rate(),
                                  .soft_start_epochs = to_int(rate.soft_start_epochs()),
                                  .annealing_epochs = to_int(rate.annealing_epochs()),
                                  .patience_epochs = to_int(rate.patience_steps())};
  }
  const auto& rate = config.learning_rate().soft_start_annealing_schedule();
  return SoftStartAnnealing{.min_learning_rate = rate.min_learning_rate(),
                            .max_learning_rate = rate.max_learning_rate(),
                            .soft_start = rate.soft_start(),
                            .annealing = rate.annealing()};
}

Training to_training(const tao::TrainingConfig& config,
                     const tao::ExperimentExtensions& extensions) {
  const auto& adam = config.optimizer().adam();
  const auto& scaling = config.cost_scaling();
  return {.batch_size = to_int(config.batch_size_per_gpu()),
          .num_epochs = to_int(config.num_epochs()),
          .checkpoint_interval = or_default(to_int(config.checkpoint_interval()), 10),
          .learning_rate = to_learning_rate(config),
          .regularizer = to_regularizer(config.regularizer()),
          .adam = {.epsilon = adam.epsilon(), .beta1 = adam.beta1(), .beta2 = adam.beta2()},
          .cost_scaling = {.enabled = scaling.enabled(),
                           .initial_exponent = scaling.initial_exponent(),
                           .increment = scaling.increment(),
                           .decrement = scaling.decrement()},
          .visualizer = to_visualizer(config.visualizer()),
          .enable_qat = config.enable_qat(),
          .accumulate_steps = or_default(to_int(extensions.accumulate_steps()), 1)};
}

Evaluation to_evaluation(const tao::EvaluationConfig& config,
                         const tao::ExperimentExtensions& extensions) {
  return {.validation_period = to_int(config.validation_period_during_training()),
          .first_validation_epoch = to_int(config.first_validation_epoch()),
          .mode = config.average_precision_mode() == tao::EvaluationConfig::INTEGRATE
                      ? AveragePrecisionMode::kIntegrate
                      : AveragePrecisionMode::kSample,
          .is_exact = extensions.scoring() == tao::ExperimentExtensions::EXACT};
}

SizeFilter to_size_filter(const tao::LossMaskConfig::DimensionsFilter& config) {
  const auto upper_bound = [](float value) { return value == 0 ? kUnbounded : value; };
  return {config.min_width(), config.min_height(), upper_bound(config.max_width()),
          upper_bound(config.max_height())};
}

WindowFilter to_window_filter(const tao::LossMaskConfig::CropFilter& config) {
  const Box window{config.crop_left(), config.crop_top(), config.crop_right(),
                   config.crop_bottom()};
  if (window.x1 == 0 || window.y1 == 0 || window.x2 == 0 || window.y2 == 0) return {};
  return {window};
}

// Resolves a filter's names to the classes in the records. A value of target_class_mapping stands
// for all the keys that map to it, and any other name for itself.
NameFilter to_name_filter(const tao::LossMaskConfig::SourceClassFilter& config,
                          const tao::DatasetConfig& dataset) {
  NameFilter filter;
  if (config.source_class_names().empty()) {
    for (const auto& [key, target] : dataset.target_class_mapping()) {
      filter.names.insert(ascii_lower(key));
    }
  }
  for (const std::string& name : config.source_class_names()) {
    bool is_mapped_to = false;
    for (const auto& [key, target] : dataset.target_class_mapping()) {
      if (ascii_lower(target) != ascii_lower(name)) continue;
      filter.names.insert(ascii_lower(key));
      is_mapped_to = true;
    }
    if (!is_mapped_to) filter.names.insert(ascii_lower(name));
  }
  return filter;
}

std::vector<int> classes_of_mask(const tao::LossMaskConfig::Mask& mask, const ClassNames& classes) {
  std::vector<int> indices;
  if (mask.target_class_names().empty()) {
    indices.resize(classes.all().size());
    std::iota(indices.begin(), indices.end(), 0);
  }
  for (const std::string& name : mask.target_class_names()) {
    if (const auto index = classes.index_of(name)) indices.push_back(*index);
  }
  return indices;
}

MaskRule to_mask_rule(const tao::LossMaskConfig::Mask& mask, const tao::DatasetConfig& dataset,
                      const ClassNames& classes) {
  const auto applies_to = [&names = mask.objective_names()](const char* objective) {
    return names.empty() || std::ranges::count(names, objective) > 0;
  };
  MaskRule rule{.classes = classes_of_mask(mask, classes),
                .masks_cov = applies_to("cov"),
                .masks_bbox = applies_to("bbox")};
  const auto& filter = mask.label_filter();
  if (filter.has_bbox_dimensions_label_filter()) {
    rule.filter = to_size_filter(filter.bbox_dimensions_label_filter());
  } else if (filter.has_bbox_crop_label_filter()) {
    rule.filter = to_window_filter(filter.bbox_crop_label_filter());
  } else {
    rule.filter = to_name_filter(filter.source_class_label_filter(), dataset);
  }
  return rule;
}

LossMasks to_loss_masks(const tao::LossMaskConfig& config, const tao::DatasetConfig& dataset,
                        const ClassNames& classes) {
  LossMasks masks{.multiplier = config.mask_multiplier(),
                  .preserve_ground_truth = config.preserve_ground_truth()};
  for (const auto& mask : config.objective_label_filter_configs()) {
    masks.rules.push_back(to_mask_rule(mask, dataset, classes));
  }
  return masks;
}

}  // namespace

ClassNames target_classes(const tao::Experiment& spec) {
  ClassNames classes;
  for (const auto& target : spec.cost_function_config().target_classes()) {
    classes.add(target.name());
  }
  return classes;
}

Augmentation translate(const tao::AugmentationConfig& config) {
  const auto& input = config.preprocessing();
  const auto& spatial = config.spatial_augmentation();
  const auto& color = config.color_augmentation();
  const std::optional<SideLengths> sides = to_side_lengths(input);
  return {.preprocessing = {.output_size = {to_int(input.output_image_width()),
                                            to_int(input.output_image_height())},
                            .channels = to_int(input.output_image_channel()),
                            .auto_resize = input.enable_auto_resize() && !sides,
                            .resize_to = sides,
                            .crop_left = to_int(input.crop_left()),
                            .crop_top = to_int(input.crop_top()),
                            .scale_width = or_default(input.scale_width(), 1.0F),
                            .scale_height = or_default(input.scale_height(), 1.0F),
                            .min_bbox_width = input.min_bbox_width(),
                            .min_bbox_height = input.min_bbox_height()},
          .spatial = {.hflip_probability = spatial.hflip_probability(),
                      .vflip_probability = spatial.vflip_probability(),
                      .zoom_min = spatial.zoom_min(),
                      .zoom_max = spatial.zoom_max(),
                      .translate_max_x = spatial.translate_max_x(),
                      .translate_max_y = spatial.translate_max_y(),
                      .rotate_rad_max = spatial.rotate_rad_max(),
                      .rotate_probability =
                          spatial.has_rotate_probability() ? spatial.rotate_probability() : 1},
          .color = {.color_shift_stddev = color.color_shift_stddev(),
                    .hue_rotation_max = color.hue_rotation_max(),
                    .saturation_shift_max = color.saturation_shift_max(),
                    .contrast_scale_max = color.contrast_scale_max(),
                    .contrast_center = color.contrast_center()}};
}

std::optional<PixelRange> pixel_range_of(const tao::Experiment& spec) {
  if (!spec.extensions().has_pixel_range()) return std::nullopt;
  const auto& range = spec.extensions().pixel_range();
  return PixelRange{to_int(range.min()), to_int(range.max())};
}

Clustering translate(const tao::ClusteringConfig& config) {
  return {.algorithm = to_algorithm(config.clustering_algorithm()),
          .coverage_threshold = config.coverage_threshold(),
          .minimum_bounding_box_height = config.minimum_bounding_box_height(),
          .dbscan_eps = config.dbscan_eps(),
          .dbscan_min_samples = std::max(config.dbscan_min_samples(), 1.0F),
          .dbscan_confidence_threshold = config.dbscan_confidence_threshold(),
          .nms_confidence_threshold = config.nms_confidence_threshold(),
          .nms_iou_threshold = config.nms_iou_threshold()};
}

Experiment translate(const tao::Experiment& spec, Source source) {
  const auto& cost = spec.cost_function_config();
  const ClassNames classes = target_classes(spec);
  Dataset dataset = to_dataset(spec.dataset_config(), classes, source);
  for (const std::string& name : spec.extensions().background_classes()) {
    dataset.background_classes.insert({ascii_lower(name), name_in_records(name)});
  }
  Experiment experiment{
      .source = std::move(source),
      .random_seed = spec.random_seed(),
      .dataset = std::move(dataset),
      .augmentation = translate(spec.augmentation_config()),
      .model = to_model(spec.model_config()),
      .classes = to_classes(spec, classes),
      .deadzone_radius = spec.bbox_rasterizer_config().deadzone_radius(),
      .loss_masks = to_loss_masks(spec.loss_mask_label_filter(), spec.dataset_config(), classes),
      .auto_weighting = {.enabled = cost.enable_autoweighting(),
                         .min_weight = cost.min_objective_weight(),
                         .max_weight = or_default(cost.max_objective_weight(), 1.0F)},
      .training = to_training(spec.training_config(), spec.extensions()),
      .evaluation = to_evaluation(spec.evaluation_config(), spec.extensions())};
  experiment.augmentation.preprocessing.pixel_range = pixel_range_of(spec);
  experiment.augmentation.preprocessing.tiles = spec.extensions().tiles();
  experiment.model.feature_pyramid = spec.extensions().feature_pyramid();
  complete_recipe(spec.extensions(), experiment);
  return experiment;
}

}  // namespace dnv2::spec
