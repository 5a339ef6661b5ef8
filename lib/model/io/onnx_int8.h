// Reads the Q/DQ nodes of an ONNX file, if they are symmetric INT8. All throw InputError.
#pragma once

#include <vector>

#include "model/io/onnx_node.h"

namespace dnv2::model_io {

// The scales of a QuantizeLinear or DequantizeLinear node.
std::vector<float> read_int8_steps(const OnnxNode& node);

// What such a node makes of a kernel. It has one scale, or one for each filter.
StoredTensor apply_int8_node(const OnnxNode& node, StoredTensor kernel);

}  // namespace dnv2::model_io
