// Tells model files apart by their first bytes, and explains those that cannot be read.
#pragma once

#include <filesystem>

namespace dnv2::model_io {

enum class FileKind { kHdf5, kOnnx };

// Throws InputError, with a message that leaves the path to the caller, for a file that is missing,
// too large, encrypted or of another format.
FileKind identify_file(const std::filesystem::path& path);

}  // namespace dnv2::model_io
