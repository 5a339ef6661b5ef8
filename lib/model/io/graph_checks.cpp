#include "model/io/graph_checks.h"

#include <variant>

#include "base/error.h"

namespace dnv2::model_io {

void check_heads(const graph::Graph& graph) {
  const auto is_conv_with = [](const graph::Layer& layer, Activation activation) {
    const auto* conv = std::get_if<graph::Conv>(&layer.kind);
    return conv != nullptr && conv->activation == activation;
  };
  const graph::Layer& boxes = graph[graph.box_head()];
  if (!is_conv_with(graph[graph.coverage_head()], Activation::kSigmoid) ||
      !is_conv_with(boxes, Activation::kLinear) ||
      boxes.shape.channels != 4 * graph.class_count() || boxes.shape.size != graph.grid()) {
    throw InputError(
        "its heads are not DetectNet_v2's: {} must be a convolution with a sigmoid, and {} a "
        "linear one with four times the channels, on the same grid",
        graph::kCoverageHead, graph::kBoxHead);
  }
}

}  // namespace dnv2::model_io
