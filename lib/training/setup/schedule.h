// What a spec asks for at each point of a run.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "spec/experiment.h"
#include "training/checkpoint/checkpoint.h"

namespace dnv2::training {

// `epochs_done` has a fraction, for the epoch under way.
float learning_rate(const spec::Training& training, const checkpoint::EarlyStopping& state,
                    double epochs_done);

// A sentence on what the learning rate will do from here to the end.
std::string describe_learning_rate(const spec::Training& training,
                                   const checkpoint::Progress& progress);

// Takes note of the validation cost after `epoch`, if the spec asks for early stopping.
void follow_early_stopping(const spec::Training& training, int epoch, double cost,
                           checkpoint::EarlyStopping& state);

bool is_finished(const spec::Experiment& experiment, const checkpoint::Progress& progress);

// Epochs count from 1 here. The last is always validated.
bool validates_after(const spec::Experiment& experiment, int epoch);
bool visualizes_after(const spec::Training& training, int epoch);

// Of an epoch that has not begun.
checkpoint::EpochTotals empty_totals(const spec::Experiment& experiment);

// The objective weights for the next epoch, given this epoch's summed costs. All are by class.
std::vector<PerObjective> reweigh_objectives(const spec::Experiment& experiment,
                                             std::span<const PerObjective> weights,
                                             std::span<const PerObjective> cost_sums);

}  // namespace dnv2::training
