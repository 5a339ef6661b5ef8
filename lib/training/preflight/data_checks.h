// The checks of `check` that rank 0 also runs before training. They open only a few images.
#pragma once

#include "spec/experiment.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

// Warns about an unsuitable input size, pixel range or validation set, and about dropped boxes.
// Throws InputError for missing images or overlapping folds. If a split of `data` failed to load,
// fills it from the labels alone, so that their mistakes are reported in the same run.
void check_frames(const spec::Experiment& experiment, TrainingData& data);

// Warns if the input is not a whole number of cells, and about each class that loses many labels to
// the grid, the size filters or the clustering. Large datasets are sampled.
void check_targets(const spec::Experiment& experiment, const TrainingData& data, Size grid,
                   int stride);

}  // namespace dnv2::training
