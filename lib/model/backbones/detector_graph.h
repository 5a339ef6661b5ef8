// Builds the network that a spec's model_config describes.
#pragma once

#include <cstdint>

#include "model/backbones/design.h"
#include "model/graph/graph.h"

namespace dnv2::backbones {

// Builds the backbone and both heads, with TAO's layer names, frozen as `design` asks. The weights
// are initialised as in Keras, and depend only on the arguments.
// Throws InputError for an unknown `arch`, `num_layers` or input of a head.
graph::Graph build_detector(const Design& design, graph::FeatureShape input, int classes,
                            std::uint64_t seed);

// Returns the output stride of a design's network, which does not depend on the input size.
inline int stride_of(const Design& design) {
  return build_detector(design, {3, {256, 256}}, /*classes=*/1, /*seed=*/0).stride();
}

// Adds a newly initialised head for each that is missing. It reads the layer that `design` names,
// or else its tower in a pyramid, the other head's input or the last layer.
graph::Graph with_both_heads(graph::Graph graph, int classes, std::uint64_t seed,
                             const Design& design);

// Applies `freeze_blocks` and `freeze_bn`, and never unfreezes a layer. Blocks are recognised by
// their layer names, so this works on a pruned graph too.
void freeze(graph::Graph& graph, const Design& design);

}  // namespace dnv2::backbones
