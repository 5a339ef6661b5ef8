// How the costs of classes and objectives are weighted into one, and that cost on the host.
#pragma once

#include <span>
#include <vector>

#include "compute/device/batch_layout.h"
#include "compute/device/operations.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// By class: the spec's initial weights, scaled to sum to 1.
std::vector<PerObjective> initial_objective_weights(const spec::Experiment& experiment);

// Multiplies each class's objective weights by its share of the class weights.
std::vector<device::ClassWeights> class_weights(const spec::Experiment& experiment,
                                                std::span<const PerObjective> objectives);

// What the device's loss would be for a batch of this one frame.
double task_cost(const LossSettings& loss, const device::Predictions& predictions,
                 std::span<const device::CellTarget> targets,
                 std::span<const device::ClassWeights> weights);

}  // namespace dnv2::detect
