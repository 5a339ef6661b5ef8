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

// What this machine has to offer.
struct Cuda {
  const backend_cuda::Module* module = nullptr;
  std::string why_not_loaded;  // if it is null
  backend_cuda::Survey survey;

  std::optional<std::string> why_no_gpu() const;
  std::vector<std::string> gpu_names() const;
  // Some lines on the libraries and the GPUs, for --version.
  std::string description() const;
};

// While this variable is set, Choice::kCuda takes the stand-in GPU, and its value holds the
// stand-in's settings. Only a build with tests has one.
inline constexpr const char* kStandInVariable = "DETECTNET_V2_STAND_IN_GPU";

// Programs are in bin/ or tests/, and the module is in lib/ beside them.
std::filesystem::path cuda_module_path(Choice choice = Choice::kGpu);

// The module's backend_cuda::FindLibrary.
void* find_nvidia_library(const char* file);

// The module stays loaded until the process ends. Tests name another library as the driver.
Cuda load_cuda(const std::filesystem::path& module_file, const char* driver = "libcuda.so.1");

// open_backend() for all but kCpu.
std::unique_ptr<device::Backend> open_preferring(const Cuda& cuda, Choice choice,
                                                 const device::BackendOptions& options);

}  // namespace dnv2::backend_choice
