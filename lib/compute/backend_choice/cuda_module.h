// Loads the CUDA module, and chooses between it and the CPU.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compute/backend_choice/backends.h"
#include "compute/backend_cuda/entry_point.h"

namespace dnv2::backend_choice {

// The loaded CUDA module, and the libraries and GPUs that it found on this machine.
struct Cuda {
  const backend_cuda::Module* module = nullptr;
  std::string why_not_loaded;  // the reason, if `module` is null
  backend_cuda::Survey survey;

  std::optional<std::string> why_no_gpu() const;
  std::vector<std::string> gpu_names() const;
  // Returns a few lines that describe the libraries and the GPUs, for --version.
  std::string description() const;
};

// While this environment variable is set, Choice::kCuda loads the stand-in GPU, and the value holds
// the stand-in's settings. Only a build with tests has a stand-in.
inline constexpr const char* kStandInVariable = "DETECTNET_V2_STAND_IN_GPU";

// Returns the CUDA module's path: in lib/, beside the bin/ or tests/ folder of this program.
std::filesystem::path cuda_module_path(Choice choice = Choice::kGpu);

// Finds and loads an NVIDIA library. The CUDA module gets this as its backend_cuda::FindLibrary.
void* find_nvidia_library(const char* file);

// Loads the CUDA module for the life of the process. Tests pass another library as `driver`.
Cuda load_cuda(const std::filesystem::path& module_file, const char* driver = "libcuda.so.1");

// Implements open_backend() for every choice except kCpu.
std::unique_ptr<device::Backend> open_preferring(const Cuda& cuda, Choice choice,
                                                 const device::BackendOptions& options);

}  // namespace dnv2::backend_choice
