#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <limits>

#include "compute/backend_cuda/module/launcher.h"
#include "compute/backend_cuda/module/status.h"
#include "compute/backend_cuda/thread_layout.h"
#include "compute/kernels/kernels.h"

namespace dnv2::backend_cuda {
namespace {

// __launch_bounds__ limits register use, so that no launch can fail for lack of registers.
template <typename Kernel>
__global__ void __launch_bounds__(kThreadsPerBlock) run_grid(kernels::Grid grid, Kernel kernel) {
  run_thread(grid, kernel, blockIdx.x * kThreadsPerBlock + threadIdx.x);
}

template <typename Kernel>
__global__ void __launch_bounds__(kThreadsPerBlock) run_blocks(Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  const auto block = static_cast<int>(blockIdx.x);
  const auto thread = static_cast<int>(threadIdx.x);
  kernel.gather(block, thread, shared);
  __syncthreads();
  kernel.combine(block, thread, shared);
}

struct GpuLauncher : GpuLauncherTraits {
  using Half = __half;
  using BFloat16 = __nv_bfloat16;

  cudaStream_t stream;
  const Multiply& multiply;

  template <typename Kernel>
  void operator()(kernels::Grid grid, const Kernel& kernel) const {
    if (thread_count(grid) == 0) return;
    if (thread_count(grid) > std::numeric_limits<unsigned>::max()) {
      check(cudaErrorInvalidConfiguration, "launching a kernel of more than 2^32 threads");
    }
    start(block_count(grid), run_grid<Kernel>, grid, kernel);
  }

  template <typename Kernel>
  void operator()(kernels::Blocks blocks, const Kernel& kernel) const {
    start(blocks.count, run_blocks<Kernel>, kernel);
  }

  // Launches without the <<<...>>> syntax, so that a host compiler can build this file for tests.
  template <typename... Arguments>
  void start(unsigned blocks, void (*function)(Arguments...), const Arguments&... arguments) const {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(blocks);
    config.blockDim = dim3(kThreadsPerBlock);
    config.stream = stream;
    check(cudaLaunchKernelEx(&config, function, arguments...), "launching a kernel");
  }
};

}  // namespace

std::size_t scratch_bytes(const KernelOperation& operation) {
  return std::visit([](const auto& op) { return kernels::scratch_bytes<GpuLauncher>(op); },
                    operation);
}

void launch(const KernelOperation& operation, std::byte* scratch, cudaStream_t stream,
            const Multiply& multiply) {
  std::visit([&](const auto& op) { kernels::run(GpuLauncher{{}, stream, multiply}, op, scratch); },
             operation);
}

}  // namespace dnv2::backend_cuda
