// Loads and rewrites the experiment spec for export. Export trains nothing and reads no data, so
// any valid spec will do.
#pragma once

#include <filesystem>
#include <string>

#include "spec/load.h"

namespace dnv2::spec {

Experiment load_exported_experiment(const std::filesystem::path& path, const Overrides& overrides,
                                    const Trained& model = {});

// Loads the spec recorded in the model `file`. Warnings are omitted, since training logged them.
Experiment load_recorded_experiment(const Trained& model, const std::filesystem::path& file,
                                    const Overrides& overrides);

// Returns a recorded spec without the paths and account settings of the machine that trained it.
std::string without_paths(const std::string& recorded);
// Returns whether a recorded spec has been through without_paths().
bool has_no_paths(const std::string& recorded);

// Returns the spec for an input of `size`, in a form that TAO 5 accepts, and without paths. Warns
// of each change that could alter TAO's results. tao deploy reads a file of INT8 ranges only if the
// spec has enable_qat, which `has_ranges` sets.
std::string spec_for_tao(const Experiment& experiment, Size size, bool has_ranges = false);

}  // namespace dnv2::spec
