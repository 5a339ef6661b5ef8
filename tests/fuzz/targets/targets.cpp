#include "fuzz/targets/targets.h"

#include <fstream>
#include <stdexcept>

#include "base/error.h"
#include "support/test_files.h"

namespace dnv2::fuzz {

std::vector<Target> all_targets() {
  return {images_target(),      labels_target(),       records_target(),
          checkpoints_target(), model_graphs_target(), safetensors_target()};
}

bool accepts(const Target& target, std::string_view input) {
  try {
    target.read(input);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void require(bool is_kept, const char* promise) {
  if (!is_kept) throw std::logic_error(promise);
}

std::filesystem::path scratch_file(std::string_view name, std::string_view content) {
  static const test::TempFolder folder;
  std::filesystem::path path = folder.path() / name;
  // Remove the old file first, since some file systems flush to disk when a file is overwritten.
  if (!remove(path)) create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

}  // namespace dnv2::fuzz
