// Builds the network that a spec's model_config describes.
#pragma once

#include <cstdint>

#include "model/backbones/design.h"
#include "model/graph/graph.h"

namespace dnv2::backbones {

// The backbone and both heads, with TAO's layer names, frozen as `design` asks. The weights start
// as Keras starts them, and depend only on the arguments.
// Throws InputError for an unknown `arch`, `num_layers` or input of a head.
graph::Graph build_detector(const Design& design, graph::FeatureShape input, int classes,
                            std::uint64_t seed);

// The stride of that network, whatever its input.
inline int stride_of(const Design& design) {
  return build_detector(design, {3, {256, 256}}, /*classes=*/1, /*seed=*/0).stride();
}

// Adds a fresh head for each that is missing: where `design` says, or else beside the other one, or
// else on the last layer.
graph::Graph with_both_heads(graph::Graph graph, int classes, std::uint64_t seed,
                             const Design& design);

// Applies `freeze_blocks` and `freeze_bn`, and thaws nothing. Blocks are recognised by their layer
// names, so this serves a pruned graph too.
void freeze(graph::Graph& graph, const Design& design);

}  // namespace dnv2::backbones
