#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "model/graph/limits.h"
#include "model/io/model_file.h"
#include "onnx/onnx.pb.h"

namespace dnv2::model_io {

struct OnnxContents {
  Model model;
  // Why the graph would not compute exactly what the ONNX file does, such as unsupported padding or
  // clipping; only the first reason is kept. The weights are valid even then.
  std::optional<std::string> approximation;
};

// Reads an ONNX detector. For our own exports, undoes the recoding of the box head so that it
// matches the stored spec. Throws InputError; the caller adds the file's path to the message.
OnnxContents read_onnx(const std::filesystem::path& path);

// Converts the nodes that lead to the two heads to layers, without metadata. Throws InputError.
OnnxContents read_layers(const onnx::Graph& source, graph::WeightAllowance allowance);

}  // namespace dnv2::model_io
