#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace dnv2::backend_cuda {

// Stores the cuDNN engines that earlier runs chose, in a file of lines "KEY <tab> ENGINE". Lines
// are only appended, one at a time, so ranks can share the file. A later line wins.
class TuningCache {
 public:
  // Reads the file, which may be missing or damaged. With an empty path, no file is used.
  explicit TuningCache(std::filesystem::path path);

  // Returns the engine stored for `key`, or an empty string.
  std::string find(const std::string& key) const;

  // Stores an engine. If the file cannot be written, throws Error once and stops writing to it.
  void remember(const std::string& key, const std::string& engine);

 private:
  std::filesystem::path path_;
  std::map<std::string, std::string> engines_;
};

}  // namespace dnv2::backend_cuda
