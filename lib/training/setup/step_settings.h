// Derives a training step's precision, loss scaling and optimiser from the spec and --use_amp.
#pragma once

#include "compute/runtime/learner.h"
#include "spec/experiment.h"
#include "training/setup/options.h"

namespace dnv2::training {

// Returns `options` with use_amp turned on if the spec's training_precision is FLOAT16.
Options with_precision_of(const spec::Experiment& experiment, Options options);

// Returns the data type to train in. Warns if --use_amp is given but the device has no 16-bit type.
device::DataType choose_precision(const device::Backend& backend, bool use_amp);

// Returns the loss-scaling rules: cost_scaling's if it is enabled, and otherwise --use_amp's.
device::LossScaling loss_scaling(const spec::CostScaling& cost_scaling, bool use_amp);

runtime::StepSettings step_settings(const spec::Experiment& experiment, bool use_amp);

}  // namespace dnv2::training
