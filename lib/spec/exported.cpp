#include "spec/exported.h"

#include <string_view>

#include "base/log.h"
#include "base/text.h"
#include "spec/class_names.h"
#include "spec/recipe.h"
#include "spec/resolved.h"
#include "spec/trained.h"
#include "spec/translate.h"

namespace dnv2::spec {
namespace {

// Spells each class as in target_classes, and lower-cases the mapping's keys, since TAO matches
// names exactly and its records hold them in lower case.
void spell_classes_alike(tao::Experiment& spec) {
  const ClassNames classes = target_classes(spec);
  const auto spelt = [&](const std::string& name) {
    const std::optional<int> index = classes.index_of(name);
    return index ? classes.all()[*index] : name;
  };
  const auto respell_keys = [&](auto* table) {
    const auto entries = in_key_order(*table);
    table->clear();
    for (const auto& [key, value] : entries) (*table)[spelt(key)] = value;
  };
  respell_keys(spec.mutable_bbox_rasterizer_config()->mutable_target_class_config());
  respell_keys(spec.mutable_postprocessing_config()->mutable_target_class_config());
  respell_keys(spec.mutable_evaluation_config()->mutable_minimum_detection_ground_truth_overlap());
  respell_keys(spec.mutable_evaluation_config()->mutable_evaluation_box_config());
  if (spec.training_config().has_visualizer()) {
    respell_keys(
        spec.mutable_training_config()->mutable_visualizer()->mutable_target_class_config());
  }

  auto& mapping = *spec.mutable_dataset_config()->mutable_target_class_mapping();
  const auto entries = in_key_order(mapping);
  mapping.clear();
  for (const auto& [key, target] : entries) mapping[ascii_lower(key)] = spelt(target);
}

void limit_clustering(const std::string& name, tao::ClusteringConfig& clustering) {
  const auto warn = [&](std::string_view field, const auto& ours, const auto& theirs) {
    log::warning("TAO 5 refuses {}: {} for {:?}, so its copy of the spec has {}", field, ours, name,
                 theirs);
  };
  if (clustering.dbscan_min_samples() > 1) {
    warn("dbscan_min_samples", clustering.dbscan_min_samples(), 1);
  }
  clustering.set_dbscan_min_samples(1);  // this program already treats a value below 1 as 1
  if (clustering.dbscan_confidence_threshold() > 1) {
    warn("dbscan_confidence_threshold", clustering.dbscan_confidence_threshold(), 1);
    clustering.set_dbscan_confidence_threshold(1);
  }
  if (clustering.clustering_algorithm() == tao::ClusteringConfig::HYBRID) {
    warn("clustering_algorithm", "HYBRID", "DBSCAN");
    clustering.set_clustering_algorithm(tao::ClusteringConfig::DBSCAN);
  }
}

// Removes paths and account settings. Paths that TAO requires become placeholders.
void remove_private_fields(tao::Experiment& spec) {
  const auto hide = [](tao::DataSource& source) {
    source.set_tfrecords_path("RECORDS*");
    source.set_image_directory_path("IMAGES");
  };
  tao::DatasetConfig& dataset = *spec.mutable_dataset_config();
  for (tao::DataSource& source : *dataset.mutable_data_sources()) hide(source);
  if (dataset.has_validation_data_source()) hide(*dataset.mutable_validation_data_source());
  if (!spec.model_config().pretrained_model_file().empty()) {
    spec.mutable_model_config()->set_pretrained_model_file("PRETRAINED_MODEL");
  }
  if (spec.has_extensions()) spec.mutable_extensions()->clear_paths_relative_to_spec();
  spec.clear_dataset_export_config();
  if (spec.training_config().has_visualizer()) {
    spec.mutable_training_config()->mutable_visualizer()->clear_wandb_config();
    spec.mutable_training_config()->mutable_visualizer()->clear_clearml_config();
  }
}

}  // namespace

std::string without_paths(const std::string& recorded) {
  if (recorded.empty()) return {};
  tao::Experiment spec = parse_resolved(recorded);
  remove_private_fields(spec);
  return print_spec(spec);
}

bool has_no_paths(const std::string& recorded) {
  return without_paths(recorded) == print_spec(parse_resolved(recorded));
}

std::string spec_for_tao(const Experiment& experiment, Size size, bool has_ranges) {
  tao::Experiment spec = with_recipe(parse_resolved(experiment.source.text));
  spec.clear_extensions();
  if (has_ranges) spec.mutable_training_config()->set_enable_qat(true);
  remove_private_fields(spec);
  spec.mutable_dataset_config()->set_image_extension(experiment.dataset.image_extension);
  if (spec.cost_function_config().enable_autoweighting()) {
    spec.mutable_cost_function_config()->set_max_objective_weight(
        experiment.auto_weighting.max_weight);
  }
  set_input_size(*spec.mutable_augmentation_config()->mutable_preprocessing(), size);
  spell_classes_alike(spec);
  auto& table = *spec.mutable_postprocessing_config()->mutable_target_class_config();
  for (const auto& [name, unused] : in_key_order(table)) {
    limit_clustering(name, *table[name].mutable_clustering_config());
  }
  return print_spec(spec);
}

}  // namespace dnv2::spec
