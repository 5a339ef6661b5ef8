#pragma once

#include <string>

#include "model/graph/graph.h"

namespace dnv2::prune {

// The filters, parameters and compute of each convolution before and after, and the totals.
std::string format_comparison(const graph::Graph& before, const graph::Graph& after);

}  // namespace dnv2::prune
