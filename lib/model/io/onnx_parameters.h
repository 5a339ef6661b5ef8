// The windows of ONNX's convolutions and pools, and the zeros around their inputs. All throw
// InputError for what a graph cannot hold.
#pragma once

#include <vector>

#include "base/geometry.h"
#include "model/graph/graph.h"
#include "model/io/onnx_node.h"

namespace dnv2::model_io {

// Both leave the padding at 0. `kernel` is in ONNX's layout.
Window read_conv_window(const OnnxNode& node, const StoredTensor& kernel);
Window read_pool_window(const OnnxNode& node);

// The zeros that a convolution or a pool adds by itself, to an input of this size.
graph::Pad read_own_zeros(const OnnxNode& node, const Window& window, Size input);

graph::Pad read_pad_node(const OnnxNode& node);

constexpr graph::Pad combined(const graph::Pad& a, const graph::Pad& b) {
  return {a.top + b.top, a.bottom + b.bottom, a.left + b.left, a.right + b.right};
}

// The scales of a QuantizeLinear or DequantizeLinear node.
std::vector<float> read_int8_steps(const OnnxNode& node);

// What such a node makes of a kernel. It has one scale, or one for each filter.
StoredTensor apply_int8_node(const OnnxNode& node, StoredTensor kernel);

}  // namespace dnv2::model_io
