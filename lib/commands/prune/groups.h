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
  // For a group that a concatenation starts, the concatenated layers. It keeps what they keep.
  std::vector<graph::LayerId> parts;
  // Whether the group is unprunable, as are the input image, a concatenation whose channels are
  // tied to another layer's (as by a sum), and that concatenation's inputs.
  bool is_fixed = false;
};

// Returns the groups, in the order of their first layers. Every layer is in exactly one.
std::vector<ChannelGroup> find_groups(const graph::Graph& graph);

}  // namespace dnv2::prune
