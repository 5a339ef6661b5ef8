// Moves constant arithmetic into the weights of convolutions, for deployment.
#pragma once

#include "model/graph/graph.h"

namespace dnv2::graph {

// Returns a graph with the same outputs in inference. Folds each batch norm that is the only reader
// of a linear convolution into it, and removes Drop and Reshape layers. The rest keep their names.
Graph fold_for_inference(const Graph& graph);

// An affine change to each output v of the box head. Left and top become factor·v + shift, and
// right and bottom become factor·v − shift.
struct BoxRecoding {
  double factor = 1;
  double shift = 0;

  BoxRecoding inverse() const { return {1 / factor, -shift / factor}; }
  bool operator==(const BoxRecoding&) const = default;
};

void recode_boxes(Graph& graph, BoxRecoding recoding);

// Gives a convolution a bias of 0, unless it has one.
void add_bias(Layer& conv);

// Changes a convolution's weights so that its output y becomes scale·y + shift, with one scale and
// shift for each filter. Adds a bias if there is none.
void rescale_filters(Layer& conv, const std::vector<double>& scale,
                     const std::vector<double>& shift);

}  // namespace dnv2::graph
