#include "support/test_files.h"

#include <cstdlib>

#include "base/files.h"

namespace dnv2::test {

namespace fs = std::filesystem;

fs::path source_path(std::string_view relative) {
  // In an unpacked archive, the test programs lie beside their data.
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  return (fs::exists(programs / "data") ? programs.parent_path() : DNV2_SOURCE_DIR) / relative;
}

fs::path data_path(std::string_view relative) { return source_path("tests/data") / relative; }

nlohmann::json read_json(const fs::path& path) { return nlohmann::json::parse(read_file(path)); }

fs::path shared_path(std::string_view relative) {
  const char* setting = std::getenv("DETECTNET_V2_SHARED");
  return (setting ? fs::path(setting) : source_path("../shared")) / relative;
}

fs::path TempFolder::write(std::string_view relative, std::string_view content) const {
  fs::path file = path() / relative;
  write_file(file, content);
  return file;
}

}  // namespace dnv2::test
