#pragma once

#include <cstddef>

#include "graph/graph.h"
#include "spec/experiment.h"

namespace dnv2::train {

// Warns of a network that does not suit the input's size, or a run as short as this one.
void check_network(const spec::Experiment& experiment, const graph::Graph& graph,
                   std::size_t frames, int ranks);

}  // namespace dnv2::train
