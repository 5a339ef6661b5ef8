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
  std::vector<data::Frame> validation;  // empty if there is no validation set
};

// Returns a path's file name. Unlike std::filesystem::path, it does not allocate for each frame.
inline std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Returns the metadata about training that is stored in a model's file.
model_io::Metadata metadata_of(const spec::Experiment& experiment, const TrainingData& data);

// Loads both splits. One that cannot be read is left empty, with its error added to `diagnostics`.
TrainingData load_training_data(const spec::Experiment& experiment, Diagnostics& diagnostics);

}  // namespace dnv2::training
