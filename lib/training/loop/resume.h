// Builds a run's starting state: new, or from a checkpoint that may have had other settings.
#pragma once

#include <string>

#include "spec/experiment.h"
#include "training/checkpoint/checkpoint.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

struct Resumed {
  std::string name;  // the checkpoint's path, for messages
  checkpoint::Checkpoint checkpoint;
};

// Returns a new run's state, with `setup` unset. Its Adam moments are empty, which stands for zero.
checkpoint::Checkpoint fresh_start(const spec::Experiment& experiment);

// Gives the checkpoint's network the spec's input size and frozen layers. Throws InputError, naming
// the difference, if the spec describes another network or other classes.
void fit_network(Resumed& resumed, const spec::Experiment& experiment);

// Handles a checkpoint with no epochs left to train: logs that the run is finished, or throws
// InputError if its model is not the one that these `inputs` would produce.
void confirm_result(const Resumed& resumed, const spec::Experiment& experiment,
                    const checkpoint::Setup& inputs);

// Throws InputError if frames have moved from the run's training set to its validation set.
void refuse_trained_validation(const Resumed& resumed, const TrainingData& data);

// Adapts a checkpoint's progress to `setup`, and logs where the run resumes and what has changed.
checkpoint::Checkpoint adapt_checkpoint(Resumed resumed, const spec::Experiment& experiment,
                                        const checkpoint::Setup& setup);

}  // namespace dnv2::training
