// All that a learner needs to go on where it stopped.
#pragma once

#include "compute/device/step_state.h"
#include "model/graph/graph.h"

namespace dnv2::runtime {

// The moments are copies of the graph whose learnt weights hold them.
struct LearnerState {
  graph::Graph weights;
  graph::Graph first_moments;
  graph::Graph second_moments;
  device::StepState optimizer;
};

}  // namespace dnv2::runtime
