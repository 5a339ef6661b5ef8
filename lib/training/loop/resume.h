// Where a run starts: afresh, or from a checkpoint that may have been made under other settings.
#pragma once

#include <string>

#include "spec/experiment.h"
#include "training/checkpoint/checkpoint.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

struct Resumed {
  std::string name;  // of the file
  checkpoint::Checkpoint checkpoint;
};

// Step 0, as yet without a setup. Its moments are empty graphs, which stand for zeros.
checkpoint::Checkpoint fresh_start(const spec::Experiment& experiment);

// Gives the checkpoint's network the spec's input size and frozen layers. Throws InputError, with
// the difference, if the spec means another network or other classes.
void fit_network(Resumed& resumed, const spec::Experiment& experiment);

// For a checkpoint that leaves the spec nothing to do. Throws InputError unless its model is what
// these `inputs` would train.
void confirm_result(const Resumed& resumed, const spec::Experiment& experiment,
                    const checkpoint::Setup& inputs);

// Throws InputError if frames have moved from the run's training set to its validation set.
void refuse_trained_validation(const Resumed& resumed, const TrainingData& data);

// Adapts the rest to the present setup, and tells the user where the run resumes and what changed.
checkpoint::Checkpoint adapt_checkpoint(Resumed resumed, const spec::Experiment& experiment,
                                        const checkpoint::Setup& setup);

}  // namespace dnv2::training
