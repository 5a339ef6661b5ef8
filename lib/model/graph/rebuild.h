#pragma once

#include <vector>

#include "model/graph/graph.h"

namespace dnv2::graph {

// Makes a new graph, layer by layer. `copy(result, id, inputs)` appends what becomes of layer `id`,
// whose inputs are now `inputs`, and returns what its readers get.
Graph rebuild(const Graph& graph, const auto& copy) {
  Graph result(graph.name());
  std::vector<LayerId> new_ids;
  for (LayerId id = 0; id < graph.size(); ++id) {
    std::vector<LayerId> inputs = graph[id].inputs;
    for (LayerId& input : inputs) input = new_ids[input];
    new_ids.push_back(copy(result, id, inputs));
  }
  return result;
}

}  // namespace dnv2::graph
