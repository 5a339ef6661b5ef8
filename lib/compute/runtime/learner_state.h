// Everything that a learner needs to resume training.
#pragma once

#include "compute/device/step_state.h"
#include "model/graph/graph.h"

namespace dnv2::runtime {

// Adam's moments are stored as copies of the graph, in place of its learnt weights.
struct LearnerState {
  graph::Graph weights;
  graph::Graph first_moments;
  graph::Graph second_moments;
  device::StepState optimizer;
};

}  // namespace dnv2::runtime
