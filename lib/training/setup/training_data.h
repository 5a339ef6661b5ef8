#pragma once

#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "data/records/split.h"
#include "model/io/model_file.h"
#include "spec/experiment.h"

namespace dnv2::training {

struct TrainingData {
  std::vector<data::Frame> training;
  std::vector<data::Frame> validation;  // may be empty
};

// A view, where std::filesystem::path would allocate for each of a dataset's frames.
inline std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// What a model's file records of its training.
model_io::Metadata metadata_of(const spec::Experiment& experiment, const TrainingData& data);

// A split that cannot be read is left empty, and the cause is added to `diagnostics`.
TrainingData load_training_data(const spec::Experiment& experiment, Diagnostics& diagnostics);

}  // namespace dnv2::training
