#include "detect/detector/model_loading.h"

#include <string>
#include <utility>

#include "base/log.h"
#include "model/graph/fold.h"
#include "spec/recorded.h"

namespace dnv2::detect {
namespace {

void recode_for(spec::BoxCoding wanted, model_io::Model& model, const std::filesystem::path& path) {
  const auto trained = spec::recorded_box_coding(model.metadata.spec_text);
  if (!trained || *trained == wanted) return;
  log::info(
      "{} was trained with a box scale of {} and an offset of {}. Its box head is converted to the "
      "spec's {} and {}.",
      path.string(), trained->scale, trained->offset, wanted.scale, wanted.offset);
  graph::recode_boxes(model.graph,
                      {.factor = double{trained->scale} / wanted.scale,
                       .shift = (double{wanted.offset} - trained->offset) / wanted.scale});
}

model_io::ModelRequirements requirements_of(const spec::Inference& spec) {
  model_io::ModelRequirements requirements{
      .classes_at = spec.source.locate("inferencer_config.target_classes[0]"),
      .input = {spec.channels, spec.input_size},
      .size_at = spec.source.locate("inferencer_config.image_width"),
      .channels_at = spec.source.locate("inferencer_config.image_channels"),
      .channels_field = "image_channels"};
  for (const spec::InferenceClass& target : spec.classes)
    requirements.classes.push_back(target.name);
  return requirements;
}

void check_stride(const spec::Inference& spec, int own) {
  if (spec.stride == 0 || spec.stride == own) return;
  const Location where = spec.source.locate("inferencer_config.stride");
  if (spec::is_override(where)) {
    throw InputError(where, "the model's stride is {}, and any other would misplace its boxes",
                     own);
  }
  log::warning("{}: stride is {}, but the model's is {}, and that is used; remove it", where.text(),
               spec.stride, own);
}

// Copies the model's input size to the spec, except a side given by --set. Returns whether one was.
bool take_trained_size(spec::Inference& spec, Size trained) {
  const bool sets_width = spec::is_override(spec.source.locate("inferencer_config.image_width"));
  const bool sets_height = spec::is_override(spec.source.locate("inferencer_config.image_height"));
  const Size size{sets_width ? spec.input_size.width : trained.width,
                  sets_height ? spec.input_size.height : trained.height};
  if (const Size written = std::exchange(spec.input_size, size); written != size) {
    log::info(
        "The model was trained at {}x{}, so the spec's {}x{} is not used. Only --set changes that",
        trained.width, trained.height, written.width, written.height);
  }
  return sets_width || sets_height;
}

void take_measured_thresholds(spec::Inference& spec, const model_io::Metadata& model) {
  for (spec::InferenceClass& target : spec.classes) {
    BestThreshold measured = model.threshold_of(target.name);
    // Validation sums a cluster's coverages, so its threshold does not suit their mean.
    if (target.confidence_model == spec::ConfidenceModel::kMean) measured.dbscan = 0;
    target.clustering = spec::with_default_thresholds(target.clustering, measured);
  }
}

void warn_about_input_size(const spec::Inference& spec, Size trained) {
  if (spec.input_size == trained || spec.input_size != Size{trained.height, trained.width}) return;
  log::warning("{}: the model was trained at {}x{}; are image_width and image_height swapped?",
               spec.source.locate("inferencer_config.image_width").text(), trained.width,
               trained.height);
}

}  // namespace

graph::Graph fit_to_experiment(model_io::Model model, const std::filesystem::path& path,
                               const spec::Experiment& experiment,
                               model_io::NewClasses new_classes) {
  recode_for(experiment.model.box_coding, model, path);
  const spec::Preprocessing& input = experiment.augmentation.preprocessing;
  const std::string block = "augmentation_config.preprocessing.";
  return model_io::fit_model(
      std::move(model), path,
      {.classes = spec::class_names(experiment),
       .classes_at = experiment.source.locate("cost_function_config"),
       .input = {input.channels, input.output_size},
       .size_at = experiment.source.locate(block + "output_image_width"),
       .channels_at = experiment.source.locate(block + "output_image_channel"),
       .channels_field = "output_image_channel",
       .new_classes = new_classes});
}

void warn_about_recipe(const model_io::Model& model, const spec::Experiment& experiment) {
  spec::warn_about_clustering_for(
      model.metadata.spec_text, experiment.classes.front().clustering.algorithm,
      experiment.source.locate("postprocessing_config"), "set extensions.recipe to MODERN");
}

InferenceModel fit_to_inference(spec::Inference spec, model_io::Model model) {
  const Size trained = model.graph.input_shape().size;
  Fitting fitting(model.metadata);
  if (model.metadata.spec_text.empty() || take_trained_size(spec, trained)) {
    fitting = fitting.stretching();
  }
  warn_about_input_size(spec, trained);
  check_stride(spec, model.graph.stride());
  take_measured_thresholds(spec, model.metadata);
  spec::warn_about_clustering_for(
      model.metadata.spec_text, spec.classes[spec.reported_classes.front()].clustering.algorithm,
      spec.source.locate("bbox_handler_config"), "set clustering_algorithm: NMS, or leave out -e");
  const std::optional<spec::BoxCoding> coding = spec::recorded_box_coding(model.metadata.spec_text);
  const auto pixel_range = spec::recorded_pixel_range(model.metadata.spec_text);
  auto category_ids = spec::recorded_category_ids(model.metadata.spec_text);
  graph::Graph graph = model_io::fit_model(std::move(model), spec.model, requirements_of(spec));
  return {std::move(spec), std::move(graph), coding, fitting, pixel_range, std::move(category_ids)};
}

}  // namespace dnv2::detect
