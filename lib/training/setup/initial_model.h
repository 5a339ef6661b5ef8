#pragma once

#include "model/graph/graph.h"
#include "spec/experiment.h"

namespace dnv2::training {

// The network that training starts from. With `load_graph` it is `pretrained_model_file` itself.
// Otherwise it is built from the spec, and its backbone takes those weights of that file that fit.
// Logs what was loaded. Errors and warnings point at the spec's line.
graph::Graph initial_model(const spec::Experiment& experiment);

// The network that the spec means when a run resumes with the weights `stored`, which it does not
// take on. It needs no pretrained file: what that file caused to be frozen shows in `stored`.
graph::Graph resumed_network(const spec::Experiment& experiment, const graph::Graph& stored);

}  // namespace dnv2::training
