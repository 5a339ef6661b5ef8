// Finds NVIDIA's libraries where the system's loader does not look.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace dnv2::backend_choice {

// The folders that CUDA toolkits, conda and NVIDIA's pip packages install them in, under the
// prefixes that the environment names and the usual ones.
std::vector<std::filesystem::path> library_folders();

struct LoadedLibrary {
  void* handle = nullptr;
  // If it is null: the library that is needed and nowhere to be found, or else the loader's words.
  std::string missing;
  std::string failure;
};

// Like dlopen(), but what the library needs may also lie in these folders.
LoadedLibrary load_library(const std::filesystem::path& file,
                           std::span<const std::filesystem::path> folders);

// Loads the library of this name from the first of the folders that has it.
LoadedLibrary load_named_library(const std::string& name,
                                 std::span<const std::filesystem::path> folders);

// NVRTC opens a second library by its bare name when it first compiles, and has no run path that
// leads to it. This loads that one from the folder of the NVRTC that `module` uses, if any.
void load_nvrtc_builtins(void* module);

}  // namespace dnv2::backend_choice
