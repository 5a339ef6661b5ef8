#pragma once

#include "model/graph/graph.h"

namespace dnv2::model_io {

// Throws InputError unless the graph that a file describes ends as DetectNet_v2 does.
void check_heads(const graph::Graph& graph);

}  // namespace dnv2::model_io
