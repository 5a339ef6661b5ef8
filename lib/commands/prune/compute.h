#pragma once

#include "commands/prune/ranking.h"
#include "model/graph/graph.h"

namespace dnv2::prune {

// The least threshold that leaves at most this fraction of the compute.
// Throws InputError if the ranking's criteria keep more than that at any threshold.
double threshold_for_compute(const graph::Graph& graph, const Ranking& ranking, double fraction);

}  // namespace dnv2::prune
