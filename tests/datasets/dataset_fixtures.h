#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "data/records/tfrecord.h"

namespace dnv2::test {

// Sets the environment variable DATA_BASE_PATH for this object's lifetime.
class DataBasePath {
 public:
  explicit DataBasePath(const std::filesystem::path& folder) {
    setenv("DATA_BASE_PATH", folder.c_str(), /*replace=*/1);
  }
  ~DataBasePath() { unsetenv("DATA_BASE_PATH"); }
  DataBasePath(const DataBasePath&) = delete;
  DataBasePath& operator=(const DataBasePath&) = delete;
};

inline std::vector<std::string> read_payloads(const std::filesystem::path& path) {
  std::vector<std::string> payloads;
  data::RecordReader reader(path);
  while (const auto payload = reader.next()) payloads.emplace_back(*payload);
  return payloads;
}

// Matches text that has every one of the parts.
template <typename... Parts>
auto mentions(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(std::string(parts))...);
}

}  // namespace dnv2::test
