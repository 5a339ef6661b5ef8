// How a step computes, from the spec and --use_amp.
#pragma once

#include "compute/runtime/learner.h"
#include "spec/experiment.h"
#include "training/setup/options.h"

namespace dnv2::training {

// training_precision FLOAT16 is the spec's way to say --use_amp.
Options with_precision_of(const spec::Experiment& experiment, Options options);

// Warns if the device has no 16-bit type for --use_amp.
device::DataType choose_precision(const device::Backend& backend, bool use_amp);

// There is one loss scale. cost_scaling sets its rules if enabled, and otherwise --use_amp does.
device::LossScaling loss_scaling(const spec::CostScaling& cost_scaling, bool use_amp);

runtime::StepSettings step_settings(const spec::Training& training, bool use_amp);

}  // namespace dnv2::training
