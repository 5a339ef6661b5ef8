#pragma once

#include "model/graph/graph.h"
#include "model/io/onnx_builder.h"
#include "model/io/onnx_writer.h"

namespace dnv2::model_io {

// Adds the nodes that turn the two heads' outputs into a fixed-size list of detections. Uses only
// operators whose inputs are the same in every supported opset.
void add_decoding(OnnxBuilder& builder, const graph::Graph& graph, const OnnxDecoding& decoding);

}  // namespace dnv2::model_io
