// Makes a spec follow what a model records of its training, since the spec may have been edited, or
// overridden with --set for that run alone. Only this command's --set outranks the model.
#pragma once

#include "spec/load.h"
#include "tao/experiment.pb.h"

namespace dnv2::spec {

// Copies the model's preprocessing and pixel_range into `spec`, and also its recipe unless the user
// chose one (`names_recipe`). Logs what it changes.
void follow_model(const Trained& model, bool names_recipe, tao::Experiment& spec);

// Sets the network's input size, and moves the crop window's right and bottom edges to match.
void set_input_size(tao::Preprocessing& input, Size size);

}  // namespace dnv2::spec
