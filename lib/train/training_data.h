#pragma once

#include <vector>

#include "base/mistakes.h"
#include "dataset/split.h"
#include "spec/experiment.h"

namespace dnv2::train {

struct TrainingData {
  std::vector<dataset::Frame> training;
  std::vector<dataset::Frame> validation;  // may be empty
};

// A split that cannot be read is left empty, and the cause is added to `mistakes`.
TrainingData load_training_data(const spec::Experiment& experiment, Mistakes& mistakes);

}  // namespace dnv2::train
