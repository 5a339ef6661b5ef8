#include "compute/backend_choice/backends.h"

#include <fmt/format.h>

#include "base/host.h"
#include "compute/backend_choice/cuda_module.h"
#include "compute/backend_cpu/cpu_backend.h"
#include "compute/backend_cuda/planner.h"

namespace dnv2::backend_choice {

std::unique_ptr<device::Backend> open_backend(Choice choice,
                                              const device::BackendOptions& options) {
  if (choice == Choice::kCpu) return backend_cpu::create_backend(options);
  return open_preferring(load_cuda(cuda_module_path(choice)), choice, options);
}

std::optional<std::string> why_no_gpu(Choice choice) {
  return load_cuda(cuda_module_path(choice)).why_no_gpu();
}

std::vector<std::string> visible_gpus(Choice choice) {
  return load_cuda(cuda_module_path(choice)).gpu_names();
}

const device::Planner& gpu_planner() {
  static const backend_cuda::GpuPlanner planner;
  return planner;
}

std::string describe_backends() {
  const auto cpu = backend_cpu::create_backend({.threads = usable_cores()});
  return fmt::format("CPU backend: {}; --use_amp computes in {}\n{}", cpu->description(),
                     device::name_of(cpu->narrow_type()),
                     load_cuda(cuda_module_path()).description());
}

}  // namespace dnv2::backend_choice
