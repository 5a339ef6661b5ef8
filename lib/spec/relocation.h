// Keeps the paths of a spec with paths_relative_to_spec right when its text is stored elsewhere.
// The text of any other spec is left as it is.
#pragma once

#include <filesystem>
#include <string>

#include "spec/source.h"

namespace dnv2::spec {

// Returns an experiment's Source with its text rewritten for a file in `folder`.
Source relocated(Source experiment, const std::filesystem::path& folder);

// Returns the folder where the paths of a model's recorded spec start. That is the results folder
// of its run: the one above for a model in weights/, and otherwise the model's own.
std::filesystem::path results_folder_of(const std::filesystem::path& model);

// Returns the spec recorded in the model `from`, rewritten for a model that is saved as `to`.
std::string recorded_for_copy(const std::string& recorded, const std::filesystem::path& from,
                              const std::filesystem::path& to);

}  // namespace dnv2::spec
