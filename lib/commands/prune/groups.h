// Finds the groups of convolutions that must lose the same channels.
#pragma once

#include <vector>

#include "model/graph/graph.h"

namespace dnv2::prune {

// Layers that share their channels. A dense convolution or a concatenation starts new channels, and
// other layers pass on their inputs'. So convolutions that meet in a sum or a gate are one group,
// as in a ResNet stage with identity shortcuts, and a depthwise one joins its input's.
struct ChannelGroup {
  int width = 0;
  std::vector<graph::LayerId> convolutions;  // the layers with a filter for each channel
  std::vector<graph::LayerId> layers;        // all layers that output these channels
  // If the group is only a concatenation, its inputs, whose kept channels it inherits.
  std::vector<graph::LayerId> parts;
  // Unprunable: the image's channels, or a concatenation that shares channels, and its inputs.
  bool is_fixed = false;
};

// Returns the groups, in the order of their first layers. Every layer is in exactly one.
std::vector<ChannelGroup> find_groups(const graph::Graph& graph);

}  // namespace dnv2::prune
