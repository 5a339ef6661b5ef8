#pragma once

#include "commands/prune/ranking.h"
#include "model/graph/graph.h"

namespace dnv2::prune {

// Returns the smallest threshold that leaves at most `fraction` of the multiply-adds. Throws
// InputError if the ranking's criteria keep more than that at every threshold.
double threshold_for_compute(const graph::Graph& graph, const Ranking& ranking, double fraction);

}  // namespace dnv2::prune
