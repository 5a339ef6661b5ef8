// Checks an experiment's target classes, and the tables that refer to them.
#include <string>
#include <string_view>
#include <utility>

#include "spec/class_names.h"
#include "spec/rules.h"

namespace dnv2::spec {
namespace {

void check_objectives(const tao::CostFunctionConfig::TargetClass& target, const FieldRef& at) {
  int covs = 0;
  int bboxes = 0;
  float initial_weights = 0;
  float weight_targets = 0;
  for (int i = 0; i < target.objectives_size(); ++i) {
    for (const char* field : {"name", "initial_weight", "weight_target"}) {
      if (!(at[i] / field).is_valid()) return;
    }
    const auto& objective = target.objectives(i);
    ++(objective.name() == "cov" ? covs : bboxes);
    initial_weights += objective.initial_weight();
    weight_targets += objective.weight_target();
  }
  if (covs != 1 || bboxes != 1) {
    at.error(R"(needs one named "cov" and one named "bbox"; found {} and {})", covs, bboxes);
    return;
  }
  if (initial_weights == 0) at.error("at least one initial_weight must be above 0");
  if (weight_targets == 0) at.error("at least one weight_target must be above 0");
}

ClassNames check_target_classes(const tao::CostFunctionConfig& cost, const FieldRef& at) {
  ClassNames classes;
  if (!at.is_valid()) classes.mark_incomplete();
  for (int i = 0; i < cost.target_classes_size(); ++i) {
    classes.declare(cost.target_classes(i).name(), at[i] / "name");
    check_objectives(cost.target_classes(i), at[i] / "objectives");
  }
  return classes;
}

// Returns the class names that loss masks select boxes by, which need not be target classes.
ClassNames masked_classes(const tao::LossMaskConfig& masks) {
  ClassNames names;
  for (const auto& mask : masks.objective_label_filter_configs()) {
    for (const auto& name : mask.label_filter().source_class_label_filter().source_class_names()) {
      names.add(name);
    }
  }
  return names;
}

void check_class_mapping(const tao::Experiment& spec, const ClassNames& classes,
                         const FieldRef& at) {
  const auto mapping = in_key_order(spec.dataset_config().target_class_mapping());
  check_mapping_keys(mapping, at);

  const ClassNames masked = masked_classes(spec.loss_mask_label_filter());
  ClassNames reached;
  for (const auto& [key, target] : mapping) {
    const FieldRef ref = at[key] / "value";
    if (classes.is_unknown(target) && masked.is_unknown(target)) {
      ref.error(
          "{:?} is not among cost_function_config's target_classes (to treat {:?} as background, "
          "remove this entry){}",
          target, key, classes.hint(target));
      reached.mark_incomplete();
    }
    if (!ref.is_valid()) reached.mark_incomplete();
    reached.add(target);
  }
  for (const std::string& name : classes.all()) {
    if (reached.is_unknown(name)) {
      at.warning("nothing is mapped to the target class {:?}, so its AP will be 0", name);
    }
  }
}

void note_unused_entries(const ClassNames& keys, const ClassNames& classes, const FieldRef& at) {
  for (const std::string& key : keys.all()) {
    if (classes.is_unknown(key)) at[key].no_effect(not_a_target(key, classes));
  }
}

template <typename Table>
void check_class_table(const Table& table, const ClassNames& classes, const FieldRef& at) {
  const ClassNames keys = table_keys(table, at);
  note_unused_entries(keys, classes, at);
  for (const std::string& name : classes.all()) {
    if (keys.is_unknown(name)) at.error("has no entry for the target class {:?}", name);
  }
}

void check_evaluation_clustering(const tao::ClusteringConfig& clustering, const FieldRef& at) {
  note_dbscan_fields(clustering, at);
  const std::pair<std::string_view, float> fractions[] = {
      {"dbscan_eps", clustering.dbscan_eps()},
      {"nms_confidence_threshold", clustering.nms_confidence_threshold()},
      {"nms_iou_threshold", clustering.nms_iou_threshold()},
      {"neighborhood_size", static_cast<float>(clustering.neighborhood_size())}};
  for (const auto& [name, value] : fractions) {
    if (value < 0 || value > 1) (at / name).error("must be from 0 to 1; found {}", value);
  }
  if (clustering.clustering_algorithm() != tao::ClusteringConfig::NMS &&
      clustering.dbscan_eps() == 0) {
    (at / "dbscan_eps").warning("is 0, so only identical boxes are merged; 0.15 to 0.3 is usual");
  }
}

}  // namespace

void check_classes(const tao::Experiment& spec, const FieldRef& root) {
  const ClassNames classes = check_target_classes(spec.cost_function_config(),
                                                  root / "cost_function_config" / "target_classes");
  check_class_mapping(spec, classes, root / "dataset_config" / "target_class_mapping");
  check_class_table(spec.bbox_rasterizer_config().target_class_config(), classes,
                    root / "bbox_rasterizer_config" / "target_class_config");

  const FieldRef evaluation = root / "evaluation_config";
  check_class_table(spec.evaluation_config().minimum_detection_ground_truth_overlap(), classes,
                    evaluation / "minimum_detection_ground_truth_overlap");
  check_class_table(spec.evaluation_config().evaluation_box_config(), classes,
                    evaluation / "evaluation_box_config");
  for (const auto& [key, sizes] : in_key_order(spec.evaluation_config().evaluation_box_config())) {
    const FieldRef at = (evaluation / "evaluation_box_config")[key];
    check_order(at, "minimum_width", sizes.minimum_width(), "maximum_width", sizes.maximum_width());
    check_order(at, "minimum_height", sizes.minimum_height(), "maximum_height",
                sizes.maximum_height());
  }

  const auto& postprocessing = spec.postprocessing_config().target_class_config();
  const FieldRef clusterings = root / "postprocessing_config" / "target_class_config";
  check_class_table(postprocessing, classes, clusterings);
  for (const auto& [key, entry] : in_key_order(postprocessing)) {
    check_evaluation_clustering(entry.clustering_config(), clusterings[key] / "clustering_config");
  }

  const FieldRef drawings = root / "training_config" / "visualizer" / "target_class_config";
  note_unused_entries(
      table_keys(spec.training_config().visualizer().target_class_config(), drawings), classes,
      drawings);
}

}  // namespace dnv2::spec
