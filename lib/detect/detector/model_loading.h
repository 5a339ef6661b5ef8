// Fits a model file to the spec that uses it.
#pragma once

#include <filesystem>

#include "detect/detector/fitting.h"
#include "model/graph/graph.h"
#include "model/io/model_fit.h"
#include "spec/load.h"

namespace dnv2::detect {

// The model's graph at the experiment's input size, box coding and order of classes. `path` names
// the model in messages. Throws as model_io::fit_model() does.
graph::Graph fit_to_experiment(model_io::Model model, const std::filesystem::path& path,
                               const spec::Experiment& experiment,
                               model_io::NewClasses new_classes = model_io::NewClasses::kRefused);

inline spec::Trained training_of(const model_io::Model& model) {
  return {model.metadata.spec_text, model.graph.input_shape().size};
}

// Warns if the model needs a recipe's clustering, and the experiment has another.
void warn_about_recipe(const model_io::Model& model, const spec::Experiment& experiment);

struct InferenceModel {
  spec::Inference spec;                   // with the model's input size, unless --set gave another
  graph::Graph graph;                     // at that size
  std::optional<spec::BoxCoding> coding;  // absent if the model does not record its training spec
  Fitting fitting;
};

// Throws InputError if the model does not fit the spec.
InferenceModel fit_to_inference(spec::Inference spec, model_io::Model model);

}  // namespace dnv2::detect
