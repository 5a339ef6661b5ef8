// What the CUDA module offers to the program that loads it.
//
// The headers of this folder need no CUDA toolkit; module/ holds the code that does. The module and
// the program come from one build, so C++ types and exceptions pass between them.
#pragma once

#include <compare>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "compute/device/backend.h"

namespace dnv2::backend_cuda {

// A library's version, or a GPU's compute capability.
struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;
};

inline std::string format_as(Version version) {
  return std::to_string(version.major) + '.' + std::to_string(version.minor);
}

struct Gpu {
  std::string name;
  Version capability;
  std::size_t memory_bytes = 0;
};

// The libraries and GPUs that the module finds. The caller decides whether they are usable.
struct Survey {
  Version cuda;               // CUDA version that the module was built with
  Version oldest_capability;  // lowest compute capability that its kernels were compiled for
  Version cudnn;
  Version cublas;
  Version driver;  // newest CUDA version that the driver supports; 0.0 without a driver
  std::vector<Gpu> gpus;
  std::string driver_failure;  // CUDA's error, if listing the GPUs failed
};

// The host program's function for finding a library that the system's loader cannot. It returns
// dlopen()'s handle, or throws an InputError that says what to install.
using FindLibrary = void* (*)(const char* file);

// The module's functions. NCCL is loaded on first use, since only multi-GPU jobs need it.
struct Module {
  // Lists the library versions and the GPUs, without creating a CUDA context.
  Survey (*survey)();
  Version (*nccl_version)(FindLibrary find_library);
  std::unique_ptr<device::Backend> (*create_backend)(const device::BackendOptions& options,
                                                     FindLibrary find_library);
};

inline constexpr const char* kModuleFile = "libdetectnet_v2_cuda.so";
inline constexpr const char* kEntryPoint = "dnv2_cuda_module";

}  // namespace dnv2::backend_cuda

// The module's only exported symbol.
extern "C" const dnv2::backend_cuda::Module* dnv2_cuda_module();
