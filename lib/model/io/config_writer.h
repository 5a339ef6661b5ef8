// Converts a graph to the JSON in which Keras describes a model.
#pragma once

#include <string>
#include <vector>

#include "base/network_terms.h"
#include "model/graph/graph.h"

namespace dnv2::model_io {

// Returns the layers that lead to a head, in Keras's order: the farthest from the heads first, with
// ties in the order of a depth-first walk from the heads.
std::vector<graph::LayerId> keras_order(const graph::Graph& graph);

std::string write_config(const graph::Graph& graph, Regularizer regularizer);

}  // namespace dnv2::model_io
