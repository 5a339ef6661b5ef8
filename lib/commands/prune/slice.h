// Cuts a network down to some of its channels.
#pragma once

#include <vector>

#include "model/graph/graph.h"

namespace dnv2::prune {

// For each layer, the output channels to keep, ascending. All layers of a ChannelGroup have the
// same list.
using KeptChannels = std::vector<std::vector<int>>;

// Returns the graph with only the `kept` channels. It does not compensate for the removed ones.
graph::Graph slice(const graph::Graph& graph, const KeptChannels& kept);

}  // namespace dnv2::prune
