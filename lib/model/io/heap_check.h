#pragma once

#include <filesystem>

namespace dnv2::model_io {

// Returns whether HDF5 would hang on this file instead of reporting an error. It does when a heap
// of variable-length strings has an all-zero entry, as after an interrupted download or a crash.
bool has_endless_heap(const std::filesystem::path& path);

}  // namespace dnv2::model_io
