// From a graph to the JSON in which Keras describes a model.
#pragma once

#include <string>
#include <vector>

#include "base/network_terms.h"
#include "model/graph/graph.h"

namespace dnv2::model_io {

// The layers that lead to a head, as Keras lists them: the farthest from the heads come first, and
// ties go to the one that a depth-first walk from the heads meets first.
std::vector<graph::LayerId> keras_order(const graph::Graph& graph);

std::string write_config(const graph::Graph& graph, Regularizer regularizer);

}  // namespace dnv2::model_io
