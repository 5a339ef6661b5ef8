#pragma once

#include <filesystem>
#include <variant>

#include "spec/load.h"

namespace dnv2::spec {

using AnySpec = std::variant<Experiment, Convert, Inference>;

// Loads a spec as train, dataset_convert or inference would, whichever it is for. `model` is as in
// load_inference().
AnySpec load_any(const std::filesystem::path& path, const Overrides& overrides,
                 const std::filesystem::path& model);

}  // namespace dnv2::spec
