#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "model/io/model_file.h"

namespace dnv2::model_io {

struct OnnxContents {
  Model model;
  // Set if the graph has the file's weights but computes something else: the first reason why.
  std::optional<std::string> approximation;
};

// The box head of a file of ours measures again as its stored spec says.
// Throws InputError, with a message that leaves the path to the caller.
OnnxContents read_onnx(const std::filesystem::path& path);

}  // namespace dnv2::model_io
