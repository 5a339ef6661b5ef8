// Everything that a learner needs to resume training.
#pragma once

#include <optional>

#include "compute/device/step_state.h"
#include "model/graph/graph.h"

namespace dnv2::runtime {

// Adam's moments are stored as copies of the graph, in place of its learnt weights.
struct LearnerState {
  graph::Graph weights;
  graph::Graph first_moments;
  graph::Graph second_moments;
  device::StepState optimizer;
  // The weights' moving averages, if the run keeps them, with the same statistics as `weights`.
  std::optional<graph::Graph> averages;

  // Returns the network to save as the run's model.
  const graph::Graph& model() const { return averages ? *averages : weights; }
};

}  // namespace dnv2::runtime
