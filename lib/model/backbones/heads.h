// Where the heads sit, when a spec's objective_set names layers for them.
#pragma once

#include <string_view>

#include "model/graph/graph.h"

namespace dnv2::backbones {

// The layer of this name or, failing that, the only one with `text` in its name.
// Otherwise it throws an InputError about the field `objective`.input.
graph::LayerId find_head_input(const graph::Graph& graph, std::string_view text,
                               std::string_view objective);

// Throws InputError if the heads differ in their grids.
void require_one_grid(const graph::Graph& graph);

// Drops the layers that neither head depends on.
graph::Graph without_idle_layers(graph::Graph graph);

}  // namespace dnv2::backbones
