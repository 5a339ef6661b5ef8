// Moves constant arithmetic into the weights of convolutions, for deployment.
#pragma once

#include "model/graph/graph.h"

namespace dnv2::graph {

// A graph with the same outputs in inference, in which each batch norm that alone reads a linear
// convolution has become part of it. Drop and Reshape layers go, and the others keep their names.
Graph fold_for_inference(const Graph& graph);

// A change in how the box head measures distances. Left and top become factor·v + shift, and right
// and bottom factor·v − shift.
struct BoxRecoding {
  double factor = 1;
  double shift = 0;

  BoxRecoding inverse() const { return {1 / factor, -shift / factor}; }
  bool operator==(const BoxRecoding&) const = default;
};

void recode_boxes(Graph& graph, BoxRecoding recoding);

// Gives a convolution a bias of 0, unless it has one.
void add_bias(Layer& conv);

// Makes a convolution give scale·y + shift where it gave y, with one value for each filter. It
// gains a bias if it has none.
void rescale_filters(Layer& conv, const std::vector<double>& scale,
                     const std::vector<double>& shift);

}  // namespace dnv2::graph
