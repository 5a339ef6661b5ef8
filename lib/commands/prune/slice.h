// Cuts a network down to some of its channels.
#pragma once

#include <vector>

#include "model/graph/graph.h"

namespace dnv2::prune {

// For each layer, the channels of its output that stay, ascending. The layers of a ChannelGroup
// have the same list.
using KeptChannels = std::vector<std::vector<int>>;

// The same layers with narrower weights. Nothing makes up for what the lost channels contributed.
graph::Graph slice(const graph::Graph& graph, const KeptChannels& kept);

}  // namespace dnv2::prune
