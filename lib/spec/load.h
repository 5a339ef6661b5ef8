// Turns spec files into validated structs.
//
// Each function logs its warnings, then throws one InputError that lists every mistake with its
// file and line. None opens a path that the spec names.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "spec/convert.h"
#include "spec/experiment.h"
#include "spec/inference.h"

namespace dnv2::spec {

// The values of --set, such as "training_config.num_epochs=5", applied in order.
using Overrides = std::vector<std::string>;

enum class SpecKind { kExperiment, kConvert, kInference };

// "experiment", "dataset_convert" or "inference".
std::string_view kind_name(SpecKind kind);

// Only evaluation needs validation data, and only training announces its recipe.
enum class Purpose { kTrain, kEvaluate };

// What a model's file says of its training. Without a text, as in TAO's models, the spec decides.
struct Trained {
  std::string spec_text;
  Size input_size;
};

Experiment load_experiment(const std::filesystem::path& path, const Overrides& overrides = {},
                           Purpose purpose = Purpose::kTrain, const Trained& model = {});

// specs/kitti_resnet18.txt as it was at build time, for training.
Experiment load_builtin_experiment(const Overrides& overrides = {});

Convert load_convert(const std::filesystem::path& path, const Overrides& overrides = {});

// From the text that a set of records keeps in `file`. Its warnings were given at the conversion.
Convert load_recorded_convert(const std::string& text, const std::filesystem::path& file);

// `model`, unless it is empty, displaces the spec's own choice of a model.
Inference load_inference(const std::filesystem::path& path, const Overrides& overrides = {},
                         const std::filesystem::path& model = {});

// The same for the text of implied_inference_spec().
Inference load_implied_inference(std::string_view text, const Overrides& overrides,
                                 const std::filesystem::path& model);

// Validates a spec of any kind.
SpecKind check_spec(const std::filesystem::path& path, const Overrides& overrides = {});

}  // namespace dnv2::spec
