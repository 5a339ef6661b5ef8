// Puts simulated INT8 into a graph, and takes it out again.
// docs/compression.md#quantisation-aware-training has the rules.
#pragma once

#include <map>
#include <string>

#include "model/graph/graph.h"

namespace dnv2::graph {

// The range of a layer's output, by the layer's name.
using Ranges = std::map<std::string, float, std::less<>>;

bool is_quantized(const Graph& graph);

// TAO's rewrite for quantisation-aware training. The heads stay as they are; other convolutions
// round their kernels, any ReLU becomes ReLU6, and a Quantize layer follows each tensor that an
// INT8 engine would store. The graph must not be quantised already.
Graph for_quantized_training(const Graph& graph);

// The graph with a Quantize layer after each layer that has a range.
Graph with_quantizers(const Graph& graph, const Ranges& ranges);

// The graph without any rounding. ReLU6 stays.
Graph without_quantization(const Graph& graph);

// Of the layers that Quantize layers read.
Ranges ranges_of(const Graph& graph);

}  // namespace dnv2::graph
