#pragma once

#include <filesystem>

namespace dnv2::model_io {

// Whether HDF5 would loop for ever on this file. It does when a heap of variable-length text has an
// entry of zeros, as an interrupted download or a crash can leave.
bool has_endless_heap(const std::filesystem::path& path);

}  // namespace dnv2::model_io
