// Adapts a loaded model to the spec that uses it.
#pragma once

#include <filesystem>

#include "detect/detector/fitting.h"
#include "model/graph/graph.h"
#include "model/io/model_fit.h"
#include "spec/load.h"

namespace dnv2::detect {

// Returns the model's graph, converted to the experiment's input size, box coding and class order.
// `path` names the model in messages. Throws the errors of model_io::fit_model().
graph::Graph fit_to_experiment(model_io::Model model, const std::filesystem::path& path,
                               const spec::Experiment& experiment,
                               model_io::NewClasses new_classes = model_io::NewClasses::kRefused);

inline spec::Trained training_of(const model_io::Model& model) {
  return {model.metadata.spec_text, model.graph.input_shape().size};
}

// Warns if the experiment's clustering algorithm does not suit the model's training recipe.
void warn_about_recipe(const model_io::Model& model, const spec::Experiment& experiment);

struct InferenceModel {
  // The spec, changed to the model's input size unless --set overrides that.
  spec::Inference spec;
  graph::Graph graph;  // the network, built for the input size in `spec`
  // How boxes were encoded in training; absent if the model does not record its spec.
  std::optional<spec::BoxCoding> coding;
  Fitting fitting;
  std::optional<PixelRange> pixel_range;  // how training reduced 16-bit images to 8 bits
  std::map<std::string, std::uint32_t> category_ids;  // see spec::recorded_category_ids()
};

// Adapts a model and an inference spec to each other. Throws InputError if they are incompatible.
InferenceModel fit_to_inference(spec::Inference spec, model_io::Model model);

}  // namespace dnv2::detect
