// From the nodes of an ONNX graph back to the Keras layers that they were made of.
#pragma once

#include "model/graph/limits.h"
#include "model/io/onnx_reader.h"
#include "onnx/onnx.pb.h"

namespace dnv2::model_io {

// The layers that lead to the two heads, without metadata. Throws InputError.
OnnxContents read_layers(const onnx::Graph& source, graph::WeightAllowance allowance);

}  // namespace dnv2::model_io
