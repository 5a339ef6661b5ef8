// FP16 ONNX files.
#pragma once

#include "onnx/onnx.pb.h"

namespace dnv2::model_io {

// Makes a detector's graph compute in FP16, with casts so that its input and its two outputs stay
// float32. Throws InputError if a weight is too large for FP16.
void convert_to_half(onnx::Graph& graph);

}  // namespace dnv2::model_io
