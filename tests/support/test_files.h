// Where tests find their inputs and put their outputs.
#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <string_view>

#include "base/temp_folder.h"

namespace dnv2::test {

// Returns a path in the checkout, or in the archive that scripts/package.sh made of it.
std::filesystem::path source_path(std::string_view relative);

// Returns a path under tests/data.
std::filesystem::path data_path(std::string_view relative);
nlohmann::json read_json(const std::filesystem::path& path);

// Returns a path in the folder of third-party specs and datasets: $DETECTNET_V2_SHARED, or
// ../shared. Tests skip when it does not exist.
std::filesystem::path shared_path(std::string_view relative);

class TempFolder : public dnv2::TempFolder {
 public:
  // Writes a file, with any folders above it, and returns its path.
  std::filesystem::path write(std::string_view relative, std::string_view content) const;
};

}  // namespace dnv2::test
