#include "spec/changes.h"

#include <absl/strings/str_split.h>
#include <google/protobuf/util/message_differencer.h>

#include "spec/recipe.h"
#include "spec/resolved.h"

namespace dnv2::spec {
namespace {

using google::protobuf::util::MessageDifferencer;

std::vector<std::string> differences(const tao::Experiment& before, const tao::Experiment& after) {
  std::string report;
  MessageDifferencer differencer;
  differencer.set_message_field_comparison(MessageDifferencer::EQUIVALENT);
  differencer.ReportDifferencesToString(&report);
  differencer.Compare(before, after);
  return absl::StrSplit(report, '\n', absl::SkipEmpty());
}

// Clears the fields that cannot affect the trained model. That includes paths, since the files'
// contents are compared by digest elsewhere.
tao::Experiment model_part(tao::Experiment spec, bool any_length) {
  tao::DatasetConfig& dataset = *spec.mutable_dataset_config();
  const auto clear_paths = [](tao::DataSource& source) {
    source.clear_tfrecords_path();
    source.clear_image_directory_path();
  };
  for (tao::DataSource& source : *dataset.mutable_data_sources()) clear_paths(source);
  if (dataset.has_validation_data_source()) clear_paths(*dataset.mutable_validation_data_source());
  if (!spec.model_config().pretrained_model_file().empty()) {
    spec.mutable_model_config()->set_pretrained_model_file("a file");
  }
  spec.clear_dataset_export_config();
  spec.mutable_extensions()->clear_background_classes();
  spec.mutable_extensions()->clear_coco_category_ids();
  spec.mutable_extensions()->clear_paths_relative_to_spec();
  spec.mutable_training_config()->clear_visualizer();
  spec.mutable_training_config()->clear_checkpoint_interval();
  if (any_length) spec.mutable_training_config()->clear_num_epochs();
  return spec;
}

tao::Experiment learning_rate_part(const tao::Experiment& spec) {
  tao::Experiment part;
  part.mutable_training_config()->set_num_epochs(spec.training_config().num_epochs());
  *part.mutable_training_config()->mutable_learning_rate() = spec.training_config().learning_rate();
  part.mutable_extensions()->set_recipe(spec.extensions().recipe());
  part.mutable_extensions()->set_peak_learning_rate(spec.extensions().peak_learning_rate());
  part.mutable_extensions()->set_fine_tuning(spec.extensions().fine_tuning());
  return part;
}

// Extracts the fields that decide a validation frame's input and boxes.
tao::Experiment frame_part(const tao::Experiment& spec) {
  tao::Experiment part;
  *part.mutable_augmentation_config()->mutable_preprocessing() =
      spec.augmentation_config().preprocessing();
  *part.mutable_model_config()->mutable_objective_set() = spec.model_config().objective_set();
  part.mutable_extensions()->set_recipe_version(spec.extensions().recipe_version());
  part.mutable_extensions()->set_tiles(spec.extensions().tiles());
  *part.mutable_extensions()->mutable_pixel_range() = spec.extensions().pixel_range();
  return part;
}

tao::Experiment map_part(const tao::Experiment& spec) {
  tao::Experiment part = frame_part(spec);
  *part.mutable_postprocessing_config() = spec.postprocessing_config();
  *part.mutable_evaluation_config() = spec.evaluation_config();
  part.mutable_evaluation_config()->clear_first_validation_epoch();
  part.mutable_evaluation_config()->clear_validation_period_during_training();
  part.mutable_extensions()->set_scoring(spec.extensions().scoring());
  return part;
}

tao::Experiment cost_part(const tao::Experiment& spec) {
  tao::Experiment part = frame_part(spec);
  *part.mutable_cost_function_config() = spec.cost_function_config();
  *part.mutable_bbox_rasterizer_config() = spec.bbox_rasterizer_config();
  *part.mutable_loss_mask_label_filter() = spec.loss_mask_label_filter();
  part.mutable_extensions()->set_recipe(spec.extensions().recipe());
  tao::DatasetConfig& weights = *part.mutable_dataset_config();
  if (spec.dataset_config().has_validation_data_source()) {
    weights.add_data_sources()->set_source_weight(
        spec.dataset_config().validation_data_source().source_weight());
    return part;
  }
  for (const tao::DataSource& source : spec.dataset_config().data_sources()) {
    weights.add_data_sources()->set_source_weight(source.source_weight());
  }
  return part;
}

}  // namespace

Changes compare_specs(const std::string& before, const std::string& after, bool any_length) {
  const tao::Experiment old_spec = parse_resolved(before);
  const tao::Experiment new_spec = parse_resolved(after);
  const auto differ_in = [&](const auto& part_of) {
    return !differences(part_of(with_recipe(old_spec)), part_of(with_recipe(new_spec))).empty();
  };
  return {.lines = differences(old_spec, new_spec),
          .model_lines =
              differences(model_part(old_spec, any_length), model_part(new_spec, any_length)),
          .names_other_pretrained_file = old_spec.model_config().pretrained_model_file() !=
                                         new_spec.model_config().pretrained_model_file(),
          .alters_learning_rate = differ_in(learning_rate_part),
          .alters_map = differ_in(map_part),
          .alters_cost = differ_in(cost_part)};
}

}  // namespace dnv2::spec
