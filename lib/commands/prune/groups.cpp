#include "commands/prune/groups.h"

#include <algorithm>
#include <variant>

namespace dnv2::prune {
namespace {

bool starts_channels(const graph::Layer& layer) {
  const auto* conv = std::get_if<graph::Conv>(&layer.kind);
  return conv ? !conv->depthwise : layer.is<graph::Concat>();
}

// Returns, for each layer, the first layer of its channel group.
std::vector<graph::LayerId> find_leaders(const graph::Graph& graph) {
  std::vector<graph::LayerId> leaders;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    leaders.push_back(id);
    if (starts_channels(graph[id])) continue;
    for (const graph::LayerId input : graph[id].inputs) {
      const auto [earlier, later] = std::minmax({leaders[input], leaders[id]});
      std::ranges::replace(leaders, later, earlier);
    }
  }
  return leaders;
}

}  // namespace

std::vector<ChannelGroup> find_groups(const graph::Graph& graph) {
  const std::vector<graph::LayerId> leaders = find_leaders(graph);
  std::vector<ChannelGroup> groups(graph.size());  // indexed by the group's first layer
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    ChannelGroup& group = groups[leaders[id]];
    group.width = graph[id].shape.channels;
    group.layers.push_back(id);
    if (graph[id].is<graph::Conv>()) group.convolutions.push_back(id);
  }

  groups.front().is_fixed = true;
  for (graph::LayerId id = graph.size() - 1; id > 0; --id) {
    if (!graph[id].is<graph::Concat>()) continue;
    ChannelGroup& group = groups[leaders[id]];
    group.is_fixed |= leaders[id] != id || !group.convolutions.empty();
    if (group.is_fixed) {
      for (const graph::LayerId part : graph[id].inputs) groups[leaders[part]].is_fixed = true;
    } else {
      group.parts = graph[id].inputs;
    }
  }
  std::erase_if(groups, [](const ChannelGroup& group) { return group.layers.empty(); });
  return groups;
}

}  // namespace dnv2::prune
