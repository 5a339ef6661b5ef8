#include "model/backbones/heads.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "model/graph/rebuild.h"

namespace dnv2::backbones {

graph::LayerId find_head_input(const graph::Graph& graph, std::string_view text,
                               std::string_view objective) {
  std::vector<std::string> names;
  std::vector<std::string> matches;
  graph::LayerId match = 0;
  for (graph::LayerId id = 1; id < graph.size(); ++id) {
    const std::string& name = graph[id].name;
    if (graph[id].is_head()) continue;
    if (name == text) return id;
    names.push_back(name);
    if (name.find(text) == name.npos) continue;
    matches.push_back(name);
    match = id;
  }
  if (matches.size() == 1) return match;
  if (!matches.empty()) {
    throw InputError("objective_set.{}.input: {:?} is in the names of {} layers; choose one of {}",
                     objective, text, matches.size(), fmt::join(matches, ", "));
  }
  const std::optional<std::string> guess = closest_match(text, names);
  throw InputError("objective_set.{}.input: no layer of the backbone has {:?} in its name; {}",
                   objective, text,
                   guess ? fmt::format("did you mean {}?", *guess)
                         : fmt::format("those are {}", fmt::join(names, ", ")));
}

void require_one_grid(const graph::Graph& graph) {
  const graph::Layer& for_coverage = graph[graph[graph.coverage_head()].inputs.at(0)];
  const graph::Layer& for_boxes = graph[graph[graph.box_head()].inputs.at(0)];
  const Size coverage = for_coverage.shape.size;
  const Size boxes = for_boxes.shape.size;
  if (coverage == boxes) return;
  throw InputError(
      "objective_set: cov reads {}, of {}x{} cells, and bbox reads {}, of {}x{}; give both an "
      "input of the same size",
      for_coverage.name, coverage.width, coverage.height, for_boxes.name, boxes.width,
      boxes.height);
}

graph::Graph without_idle_layers(graph::Graph graph) {
  std::vector<bool> is_used(graph.size());
  is_used[graph.coverage_head()] = is_used[graph.box_head()] = true;
  for (graph::LayerId id = graph.size() - 1; id > 0; --id) {
    if (!is_used[id]) continue;
    for (const graph::LayerId input : graph[id].inputs) is_used[input] = true;
  }
  if (std::ranges::count(is_used, false) == 0) return graph;

  return rebuild(graph, [&](graph::Graph& kept, graph::LayerId id, const auto& inputs) {
    return is_used[id] ? kept.add_copy(graph[id], inputs) : 0;
  });
}

}  // namespace dnv2::backbones
