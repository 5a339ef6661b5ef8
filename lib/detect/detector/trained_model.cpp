#include "detect/detector/trained_model.h"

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

}  // namespace dnv2::detect
