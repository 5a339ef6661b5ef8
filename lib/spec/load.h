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

// Returns the name of a kind of spec: "experiment", "dataset_convert" or "inference".
std::string_view kind_name(SpecKind kind);

// What an experiment spec is loaded for. kEvaluate requires validation data, and kTrain logs what
// the recipe sets.
enum class Purpose { kTrain, kEvaluate };

// What a model file records of its training. TAO's models have no spec_text, so for them the user's
// spec applies as written.
struct Trained {
  std::string spec_text;
  Size input_size;
};

Experiment load_experiment(const std::filesystem::path& path, const Overrides& overrides = {},
                           Purpose purpose = Purpose::kTrain, const Trained& model = {});

// Loads the copy of specs/kitti_resnet18.txt that is compiled into the program, for training.
Experiment load_builtin_experiment(const Overrides& overrides = {});

Convert load_convert(const std::filesystem::path& path, const Overrides& overrides = {});

// Loads the spec text recorded in the manifest `file`, without repeating the conversion's warnings.
// With paths_relative_to_spec, a relative root starts at the folder of `file`, which need not
// exist.
Convert load_recorded_convert(const std::string& text, const std::filesystem::path& file);

// Loads an inference spec. A non-empty `model` replaces the model that the spec names.
Inference load_inference(const std::filesystem::path& path, const Overrides& overrides = {},
                         const std::filesystem::path& model = {});

// Loads the inference spec that implied_inference_spec() has generated for `model`.
Inference load_implied_inference(std::string_view text, const Overrides& overrides,
                                 const std::filesystem::path& model);

// Validates a spec of any kind.
SpecKind check_spec(const std::filesystem::path& path, const Overrides& overrides = {});

}  // namespace dnv2::spec
