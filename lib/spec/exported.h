// The experiment spec as export uses it. It trains nothing and needs no data, so any valid spec
// will do, whatever its fields ask for.
#pragma once

#include <filesystem>
#include <string>

#include "spec/load.h"

namespace dnv2::spec {

Experiment load_exported_experiment(const std::filesystem::path& path, const Overrides& overrides,
                                    const Trained& model = {});

// From the text that the model in `file` records. Its warnings were given in training.
Experiment load_recorded_experiment(const Trained& model, const std::filesystem::path& file,
                                    const Overrides& overrides);

// A recorded spec with nothing in it that tells of the trainer's machine or accounts.
std::string without_paths(const std::string& recorded);

// The spec for an input of `size`, in a form that TAO 5 accepts, and without paths. Warns of each
// change that could alter TAO's results.
std::string spec_for_tao(const Experiment& experiment, Size size);

}  // namespace dnv2::spec
