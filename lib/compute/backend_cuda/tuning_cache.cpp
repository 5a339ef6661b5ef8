#include "compute/backend_cuda/tuning_cache.h"

#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace dnv2::backend_cuda {

TuningCache::TuningCache(std::filesystem::path path) : path_(std::move(path)) {
  std::ifstream file(path_);
  for (std::string line; std::getline(file, line);) {
    const std::size_t tab = line.find('\t');
    if (tab != std::string::npos) engines_[line.substr(0, tab)] = line.substr(tab + 1);
  }
}

std::string TuningCache::find(const std::string& key) const {
  const auto entry = engines_.find(key);
  return entry == engines_.end() ? "" : entry->second;
}

void TuningCache::remember(const std::string& key, const std::string& engine) {
  engines_[key] = engine;
  if (path_.empty()) return;
  try {
    create_folder(path_.parent_path());
    append_to_file(path_, fmt::format("{}\t{}\n", key, engine));
  } catch (const Error&) {
    path_.clear();
    throw;
  }
}

}  // namespace dnv2::backend_cuda
