#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace dnv2::backend_cuda {

// The engines that earlier runs timed and chose, in a file of lines "KEY <tab> ENGINE". It is only
// ever added to, a line at a time, so ranks can share it. A later line wins.
class TuningCache {
 public:
  // The path may be empty, for no file, and the file may be missing or damaged.
  explicit TuningCache(std::filesystem::path path);

  // Empty if it has none.
  std::string find(const std::string& key) const;

  // Throws Error if the file cannot be written, and then leaves it alone.
  void remember(const std::string& key, const std::string& engine);

 private:
  std::filesystem::path path_;
  std::map<std::string, std::string> engines_;
};

}  // namespace dnv2::backend_cuda
