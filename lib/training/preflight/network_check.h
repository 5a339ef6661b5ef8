#pragma once

#include "model/graph/graph.h"
#include "spec/experiment.h"

namespace dnv2::training {

// Warns if the input is not a whole number of the network's cells.
void check_network(const spec::Experiment& experiment, const graph::Graph& graph);

}  // namespace dnv2::training
