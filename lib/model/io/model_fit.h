// Checks a model against the spec that is about to use it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "model/io/model_file.h"

namespace dnv2::model_io {

// What becomes of a class that the model was not trained for.
enum class NewClasses {
  kRefused,
  kLearnt,  // by the head of a class that the spec has dropped
};

// What a spec asks of a model, and the lines where it does.
struct ModelRequirements {
  std::vector<std::string> classes;
  Location classes_at;
  graph::FeatureShape input;
  Location size_at;
  Location channels_at;
  std::string_view channels_field;
  NewClasses new_classes = NewClasses::kRefused;
};

// The model's graph at the demanded input size, with its outputs in the demanded order if it
// records its classes. `path` names the model in messages. Throws InputError if the two differ in
// their classes or in their number of image channels.
graph::Graph fit_model(Model model, const std::filesystem::path& path,
                       const ModelRequirements& requirements);

}  // namespace dnv2::model_io
