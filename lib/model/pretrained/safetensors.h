// The safetensors format: the length of a JSON header, that header, and the tensors' bytes.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "model/io/model_file.h"

namespace dnv2::pretrained {

using NamedTensors = std::map<std::string, model_io::StoredTensor, std::less<>>;

// Returns whether a file's first bytes are those of safetensors, or false if it cannot be read.
bool is_safetensors(const std::filesystem::path& path);

// Reads the floating-point tensors as float32. Throws InputError; the caller adds the file's path.
NamedTensors read_safetensors(const std::filesystem::path& path);

}  // namespace dnv2::pretrained
