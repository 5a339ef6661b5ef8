// Adds simulated INT8 quantisation to a graph, and removes it again.
// docs/compression.md#quantisation-aware-training has the rules.
#pragma once

#include <map>
#include <string>

#include "model/graph/graph.h"

namespace dnv2::graph {

// The INT8 range (the largest magnitude represented) of each layer's output, by layer name.
using Ranges = std::map<std::string, float, std::less<>>;

bool is_quantized(const Graph& graph);

// Rewrites a graph for quantisation-aware training, as TAO does. Convolutions other than the heads
// round their kernels, any ReLU becomes ReLU6, and a Quantize layer follows each tensor that an
// INT8 engine would store. The graph must not be quantised already.
Graph for_quantized_training(const Graph& graph);

// Returns the graph with a Quantize layer after each layer that has an entry in `ranges`.
Graph with_quantizers(const Graph& graph, const Ranges& ranges);

// Returns the graph without Quantize layers and kernel rounding. ReLU6 activations stay.
Graph without_quantization(const Graph& graph);

// Returns the range of each Quantize layer, under the name of the layer that it reads.
Ranges ranges_of(const Graph& graph);

}  // namespace dnv2::graph
