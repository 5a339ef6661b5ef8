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
  // Set if the graph has the file's weights but computes something else: the first reason why.
  std::optional<std::string> approximation;
};

// The box head of a file of ours measures again as its stored spec says.
// Throws InputError, with a message that leaves the path to the caller.
OnnxContents read_onnx(const std::filesystem::path& path);

// The layers that lead to the two heads, without metadata. Throws InputError.
OnnxContents read_layers(const onnx::Graph& source, graph::WeightAllowance allowance);

}  // namespace dnv2::model_io
