// The training schedule: learning rate, early stopping, validation epochs and objective weights.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "spec/experiment.h"
#include "training/checkpoint/checkpoint.h"

namespace dnv2::training {

// Returns the learning rate. `epochs_done` includes the completed fraction of the current epoch.
float learning_rate(const spec::Training& training, const checkpoint::EarlyStopping& state,
                    double epochs_done);

// Returns a sentence for the log that describes the learning rate from now to the end of the run.
std::string describe_learning_rate(const spec::Training& training,
                                   const checkpoint::Progress& progress);

// Updates `state` with the validation cost after `epoch`, if the spec asks for early stopping.
void follow_early_stopping(const spec::Training& training, int epoch, double cost,
                           checkpoint::EarlyStopping& state);

bool is_finished(const spec::Experiment& experiment, const checkpoint::Progress& progress);

// Return whether to validate, or draw pictures, after `epoch` (from 1). The last always validates.
bool validates_after(const spec::Experiment& experiment, int epoch);
bool visualizes_after(const spec::Training& training, int epoch);

// Returns the zeroed totals that an epoch starts with.
checkpoint::EpochTotals empty_totals(const spec::Experiment& experiment);

// Returns the next epoch's objective weights from this one's summed costs, all indexed by class.
std::vector<PerObjective> reweigh_objectives(const spec::Experiment& experiment,
                                             std::span<const PerObjective> weights,
                                             std::span<const PerObjective> cost_sums);

}  // namespace dnv2::training
