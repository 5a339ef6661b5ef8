#include "compute/backend_choice/cuda_module.h"

#include <dlfcn.h>

#include <cstdlib>

#include "base/error.h"
#include "base/host.h"
#include "base/log.h"
#include "base/memory.h"
#include "compute/backend_choice/gpu_choice.h"
#include "compute/backend_choice/hardware.h"
#include "compute/backend_choice/library_search.h"
#include "compute/backend_cpu/cpu_backend.h"

namespace dnv2::backend_choice {
namespace {

std::string describe_nccl(const backend_cuda::Module& module) {
  try {
    return fmt::format("NCCL {}", module.nccl_version(find_nvidia_library));
  } catch (const InputError&) {
    return "no NCCL (only several GPUs need it)";
  }
}

}  // namespace

std::optional<std::string> Cuda::why_no_gpu() const {
  return module ? why_no_gpus(survey) : why_not_loaded;
}

std::vector<std::string> Cuda::gpu_names() const {
  std::vector<std::string> names;
  names.reserve(survey.gpus.size());
  for (const backend_cuda::Gpu& gpu : survey.gpus) names.push_back(gpu.name);
  return names;
}

std::string Cuda::description() const {
  if (!module) return "CUDA backend: not available, because " + why_not_loaded;
  std::string text = fmt::format(
      "CUDA backend: CUDA {}, cuDNN {}, cuBLAS {}, {}, for compute capability {} and up",
      survey.cuda, survey.cudnn, survey.cublas, describe_nccl(*module), survey.oldest_capability);
  if (const auto reason = why_no_gpu()) return text + "\nGPUs: none, because " + *reason;
  text += fmt::format("\nDriver: for CUDA up to {}", survey.driver);
  for (std::size_t index = 0; index < survey.gpus.size(); ++index) {
    const backend_cuda::Gpu& gpu = survey.gpus[index];
    text += fmt::format("\nGPU {}: {}, compute capability {}, {}", index, gpu.name, gpu.capability,
                        format_bytes(gpu.memory_bytes));
    if (const auto reason = why_unsupported(gpu, survey)) text += "\n  Not usable: " + *reason;
  }
  return text;
}

std::filesystem::path cuda_module_path(Choice choice) {
  if (choice == Choice::kCuda && std::getenv(kStandInVariable)) {
    return install_prefix() / "tests" / "stand_ins" / "libstand_in_gpu.so";
  }
  return install_prefix() / "lib" / backend_cuda::kModuleFile;
}

void* find_nvidia_library(const char* file) {
  const LoadedLibrary library = load_named_library(file, library_folders());
  if (!library.missing.empty()) throw InputError("{}", explain_missing_library(library.missing));
  if (!library.handle) throw InputError("{} did not load ({})", file, library.failure);
  return library.handle;
}

Cuda load_cuda(const std::filesystem::path& module_file, const char* driver) {
  if (!std::filesystem::exists(module_file)) {
    return {.why_not_loaded =
                fmt::format("this build has no CUDA module ({} is missing)", module_file.string())};
  }
  const LoadedLibrary library = load_library(module_file, library_folders());
  if (!library.missing.empty()) {
    // A missing driver is reported first, since installing the library would not help without it.
    const bool has_driver = dlopen(driver, RTLD_LAZY | RTLD_LOCAL) != nullptr;
    return {.why_not_loaded =
                has_driver ? explain_missing_library(library.missing) : explain_missing_driver()};
  }
  void* entry_point = library.handle ? dlsym(library.handle, backend_cuda::kEntryPoint) : nullptr;
  if (!entry_point) {
    return {.why_not_loaded = fmt::format("the CUDA module did not load ({})",
                                          library.handle ? dlerror() : library.failure)};
  }
  load_nvrtc_builtins(library.handle);
  const backend_cuda::Module* module = reinterpret_cast<decltype(&dnv2_cuda_module)>(entry_point)();
  return {.module = module, .survey = module->survey()};
}

std::unique_ptr<device::Backend> open_preferring(const Cuda& cuda, Choice choice,
                                                 const device::BackendOptions& options) {
  std::optional<std::string> obstacle = cuda.why_no_gpu();
  if (!obstacle) {
    check_gpu_index(options.gpu_index, cuda.gpu_names());
    obstacle = why_unsupported(cuda.survey.gpus[options.gpu_index], cuda.survey);
  }
  if (!obstacle) return cuda.module->create_backend(options, find_nvidia_library);
  if (choice != Choice::kAuto) {
    throw InputError("no GPU can be used: {}. To run on the CPU, pass --device cpu", *obstacle);
  }
  log::warning("Running on the CPU, because {}", *obstacle);
  return backend_cpu::create_backend(options);
}

}  // namespace dnv2::backend_choice
