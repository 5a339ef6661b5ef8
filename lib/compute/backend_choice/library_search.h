// Finds NVIDIA's libraries where the system's loader does not look.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace dnv2::backend_choice {

// Returns the folders where CUDA toolkits, conda and NVIDIA's pip packages install libraries, under
// both the prefixes named by environment variables and the standard ones.
std::vector<std::filesystem::path> library_folders();

struct LoadedLibrary {
  void* handle = nullptr;
  // If loading failed, one of these holds the missing library's name or dlerror()'s text.
  std::string missing;
  std::string failure;
};

// Loads a library like dlopen(), but also searches `folders` for its dependencies.
LoadedLibrary load_library(const std::filesystem::path& file,
                           std::span<const std::filesystem::path> folders);

// Loads the library of this name from the first of the folders that has it.
LoadedLibrary load_named_library(const std::string& name,
                                 std::span<const std::filesystem::path> folders);

// Loads libnvrtc-builtins from the folder of the NVRTC that `module` uses, if any. NVRTC opens it
// by its bare name when it first compiles, and has no run path that leads to it.
void load_nvrtc_builtins(void* module);

}  // namespace dnv2::backend_choice
