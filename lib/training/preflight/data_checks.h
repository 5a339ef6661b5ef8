// The part of `check` that training runs first, on the rank that logs. It opens no image.
#pragma once

#include "spec/experiment.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

// Warns of an input size or a validation set that does not suit the frames, and of lost boxes.
// Throws InputError if images are missing. A split that was refused for that gets its frames.
void check_frames(const spec::Experiment& experiment, TrainingData& data);

// Warns if the input is not a whole number of cells, and of each class that loses many labels to
// the grid, the size filters or the clustering. Of a large dataset it takes a sample.
void check_targets(const spec::Experiment& experiment, const TrainingData& data, Size grid,
                   int stride);

}  // namespace dnv2::training
