#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/io/model_file.h"

namespace dnv2::model_io {

struct FileContents {
  std::optional<std::string> model_config;  // Keras's JSON; absent from a weights-only file
  StoredWeights weights;
  std::vector<std::string> class_names;
  std::string spec_text;
  std::string frames;
  std::string thresholds;
};

// Reads a Keras HDF5 file. Throws InputError; the caller adds the file's path to the message.
FileContents read_hdf5(const std::filesystem::path& path);

}  // namespace dnv2::model_io
