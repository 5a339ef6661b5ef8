// Fits a model file to the experiment that uses it.
#pragma once

#include <filesystem>

#include "graph/graph.h"
#include "model_io/model_file.h"
#include "spec/experiment.h"

namespace dnv2::evaluate {

// The model's graph at the experiment's input size and box coding. `path` names the model in
// messages. Throws InputError if the two differ in their number of classes or of image channels,
// and warns if the model records other class names or another order.
graph::Graph fit_to_experiment(model_io::Model model, const std::filesystem::path& path,
                               const spec::Experiment& experiment);

// Warns if the model needs a recipe's clustering, and the experiment has another.
void doubt_recipe(const model_io::Model& model, const spec::Experiment& experiment);

}  // namespace dnv2::evaluate
