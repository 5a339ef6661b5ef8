// allow_loaded_model_modification: what load_graph may change to make a model fit the spec.
#pragma once

#include "model/graph/graph.h"

namespace dnv2::pretrained {

// The graph for images of `channels`, without any head that is not for that many `classes`.
graph::Graph without_misfits(const graph::Graph& graph, int channels, int classes);

}  // namespace dnv2::pretrained
