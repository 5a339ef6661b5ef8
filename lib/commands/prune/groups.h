// Which convolutions must lose the same channels.
#pragma once

#include <vector>

#include "model/graph/graph.h"

namespace dnv2::prune {

// A dense convolution or a concatenation starts new channels, and every other layer passes on those
// of its inputs. So the convolutions whose outputs meet in a sum or a gate share their channels,
// and a depthwise one shares its input's. With identity shortcuts, a ResNet's stage is one group.
struct ChannelGroup {
  int width = 0;
  std::vector<graph::LayerId> convolutions;  // that have a filter for each of these channels
  std::vector<graph::LayerId> layers;        // that have them as their output, the former included
  // If the channels are just a concatenation's, its inputs. They keep what those keep.
  std::vector<graph::LayerId> parts;
  // The image's cannot be cut. Nor can a concatenation's that meet others, or those that it joins.
  bool is_fixed = false;
};

// Every layer is in one group. They are in the order of their first layers.
std::vector<ChannelGroup> find_groups(const graph::Graph& graph);

}  // namespace dnv2::prune
