#include "compute/backend_choice/library_search.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <set>
#include <sstream>
#include <string_view>

namespace dnv2::backend_choice {
namespace {

namespace fs = std::filesystem;

// Returns the folder's entries whose names begin with `start`, later versions first.
std::vector<fs::path> entries_of(const fs::path& folder, std::string_view start = "") {
  std::vector<fs::path> entries;
  std::error_code absent;
  for (const fs::path& entry : fs::directory_iterator(folder, absent)) {
    if (entry.filename().string().starts_with(start)) entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater());
  return entries;
}

std::vector<fs::path> install_prefixes() {
  std::vector<fs::path> prefixes;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"}) {
    if (const char* value = std::getenv(variable)) prefixes.emplace_back(value);
  }
  const char* programs = std::getenv("PATH");
  std::istringstream folders(programs ? programs : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    prefixes.push_back(fs::path(folder) / "..");
  }
  if (const char* home = std::getenv("HOME")) prefixes.push_back(fs::path(home) / ".local");
  for (const auto& found : {entries_of("/usr/local", "cuda"), entries_of("/opt")}) {
    prefixes.insert(prefixes.end(), found.begin(), found.end());
  }
  prefixes.insert(prefixes.end(), {"/usr/local", "/usr"});
  // Drop relative paths, so that code is never loaded from the working directory.
  std::erase_if(prefixes, [](const fs::path& prefix) { return prefix.is_relative(); });
  return prefixes;
}

}  // namespace

std::vector<fs::path> library_folders() {
  std::vector<fs::path> folders;
  for (const fs::path& prefix : install_prefixes()) {
    for (const fs::path& python : entries_of(prefix / "lib", "python3")) {
      for (const char* packages : {"site-packages", "dist-packages"}) {
        for (const fs::path& package : entries_of(python / packages / "nvidia")) {
          folders.push_back(package / "lib");
        }
      }
    }
    folders.insert(folders.end(), {prefix / "lib", prefix / "lib64"});
  }
  return folders;
}

// dlopen() reports one missing dependency at a time, so this loads that one and tries again.
LoadedLibrary load_library(const fs::path& file, std::span<const fs::path> folders) {
  std::set<std::string> sought;
  while (true) {
    if (void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) return {handle};
    const std::string failure = dlerror();
    const std::size_t end = failure.find(": cannot open shared object file");
    const std::string needed = failure.substr(0, end);
    if (end == std::string::npos || needed == file || !sought.insert(needed).second) {
      return {.failure = failure};
    }
    if (LoadedLibrary found = load_named_library(needed, folders); !found.handle) return found;
  }
}

LoadedLibrary load_named_library(const std::string& name, std::span<const fs::path> folders) {
  const auto folder = std::ranges::find_if(folders, [&](const fs::path& candidate) {
    std::error_code forbidden;
    return fs::exists(candidate / name, forbidden);
  });
  if (folder == folders.end()) return {.missing = name};
  return load_library(*folder / name, folders);
}

void load_nvrtc_builtins(void* module) {
  const auto version_of = reinterpret_cast<int (*)(int*, int*)>(dlsym(module, "nvrtcVersion"));
  Dl_info nvrtc{};
  if (!version_of || dladdr(reinterpret_cast<void*>(version_of), &nvrtc) == 0) return;
  int major = 0;
  int minor = 0;
  version_of(&major, &minor);
  const fs::path builtins = fs::path(nvrtc.dli_fname).parent_path() /
                            fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
  dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace dnv2::backend_choice
