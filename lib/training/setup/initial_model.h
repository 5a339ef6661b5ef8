#pragma once

#include "model/graph/graph.h"
#include "spec/experiment.h"

namespace dnv2::training {

// Returns the network that training starts from. With `load_graph` it is `pretrained_model_file`
// itself. Otherwise it is built from the spec, and its backbone takes the weights of that file that
// fit. Logs what was loaded. Errors and warnings point at the spec's line.
graph::Graph initial_model(const spec::Experiment& experiment);

// Returns the network that the spec describes for a run resuming from `stored`. The caller copies
// the weights. The pretrained file is not needed, as `stored` shows which layers it froze.
graph::Graph resumed_network(const spec::Experiment& experiment, const graph::Graph& stored);

}  // namespace dnv2::training
