// Weights the losses of the classes and objectives, and computes their total on the host.
#pragma once

#include <span>
#include <vector>

#include "compute/device/batch_layout.h"
#include "compute/device/operations.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// Returns each class's initial objective weights from the spec, normalised to sum to 1.
std::vector<PerObjective> initial_objective_weights(const spec::Experiment& experiment);

// Returns each class's loss weights: its objective weights times its normalised class weight.
std::vector<device::ClassWeights> class_weights(const spec::Experiment& experiment,
                                                std::span<const PerObjective> objectives);

// Returns the loss that the device would compute for a batch holding only this frame.
double task_cost(const LossSettings& loss, const device::Predictions& predictions,
                 std::span<const device::CellTarget> targets,
                 std::span<const device::ClassWeights> weights);

}  // namespace dnv2::detect
