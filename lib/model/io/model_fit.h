// Checks a model against the spec that is about to use it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "model/io/model_file.h"

namespace dnv2::model_io {

// How to treat a class of the spec that the model was not trained for.
enum class NewClasses {
  kRefused,
  kLearnt,  // the new class reuses the outputs of a class that the spec no longer lists
};

// What a spec requires of a model, with the locations in the spec for error messages.
struct ModelRequirements {
  std::vector<std::string> classes;
  Location classes_at;
  graph::FeatureShape input;
  Location size_at;
  Location channels_at;
  std::string_view channels_field;
  NewClasses new_classes = NewClasses::kRefused;
};

// Returns the model's graph at the required input size, with its outputs in the required order if
// it records its classes. `path` names the model in messages. Throws InputError if its classes or
// its number of image channels do not meet the requirements.
graph::Graph fit_model(Model model, const std::filesystem::path& path,
                       const ModelRequirements& requirements);

}  // namespace dnv2::model_io
