// Reads the parameters of ONNX nodes: windows, padding and INT8 scales. The functions throw
// InputError for values that a graph cannot represent.
#pragma once

#include <vector>

#include "base/geometry.h"
#include "model/graph/graph.h"
#include "model/io/onnx_node.h"

namespace dnv2::model_io {

// Both return a node's window with the padding left at 0. `kernel` is in ONNX's layout.
Window read_conv_window(const OnnxNode& node, const StoredTensor& kernel);
Window read_pool_window(const OnnxNode& node);

// Returns the padding that a convolution or pooling node itself adds to an input of this size.
graph::Pad read_own_zeros(const OnnxNode& node, const Window& window, Size input);

graph::Pad read_pad_node(const OnnxNode& node);

// Throws unless a Resize node doubles the width and the height by repeating pixels.
void require_doubling(const OnnxNode& node);

// Returns whether a Slice node keeps just the top left corner of this size.
bool keeps_top_left(const OnnxNode& node, Size corner);

constexpr graph::Pad combined(const graph::Pad& a, const graph::Pad& b) {
  return {a.top + b.top, a.bottom + b.bottom, a.left + b.left, a.right + b.right};
}

// Returns the scales of a QuantizeLinear or DequantizeLinear node, which must be symmetric INT8.
std::vector<float> read_int8_steps(const OnnxNode& node);

// Applies a QuantizeLinear or DequantizeLinear node to a kernel, per tensor or per filter.
StoredTensor apply_int8_node(const OnnxNode& node, StoredTensor kernel);

// Returns whether a node is a Cast to float32 or FP16. Such a graph is read as computing in
// float32.
bool casts_to_float(const OnnxNode& node);

}  // namespace dnv2::model_io
