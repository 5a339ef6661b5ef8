// A model knows better than a spec how it was trained: a spec may have been edited since, or been
// overridden with --set for the training alone. Only a --set for this command outranks the model.
#pragma once

#include "spec/load.h"
#include "tao/experiment.pb.h"

namespace dnv2::spec {

// Takes over how an image becomes the input, and the recipe unless the spec names one. Logs what
// that changes.
void follow_model(const Trained& model, bool names_recipe, tao::Experiment& spec);

// Moves the crop window's far edges along.
void set_input_size(tao::Preprocessing& input, Size size);

}  // namespace dnv2::spec
