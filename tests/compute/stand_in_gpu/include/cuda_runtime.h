// The part of the CUDA language that our kernels use, for a host compiler.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "compute/stand_in_gpu/launch.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names

#undef __global__
#undef __launch_bounds__
#undef __shared__
#define __global__
#define __launch_bounds__(threads)
// A static can act as shared memory, since only one block runs at a time.
#define __shared__ static

inline uint3 blockIdx;
inline uint3 threadIdx;

namespace dnv2::stand_in {

inline unsigned threads_started = 0;  // how many of the running block's threads have started
inline bool is_past_barrier = false;
inline std::function<void()> run_remaining_threads;

}  // namespace dnv2::stand_in

// Runs the block's remaining threads inside this call, each up to its own barrier. So all arrive
// before any continues, and none needs its own stack. This supports one barrier per kernel.
inline void __syncthreads() {
  if (dnv2::stand_in::is_past_barrier) dnv2::stand_in::fail("a kernel has a second barrier");
  const uint3 caller = threadIdx;
  dnv2::stand_in::run_remaining_threads();
  dnv2::stand_in::is_past_barrier = true;
  threadIdx = caller;
}

template <typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Arguments...),
                               const Arguments&... arguments) {
  using namespace dnv2::stand_in;
  const auto run_threads = [threads = config->blockDim.x, kernel, arguments...] {
    while (threads_started < threads) {
      threadIdx.x = threads_started++;
      kernel(arguments...);
    }
  };
  return launch_kernel(*config, (sizeof(Arguments) + ...),
                       [blocks = config->gridDim.x, run_threads] {
                         run_remaining_threads = run_threads;
                         for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
                           threads_started = 0;
                           is_past_barrier = false;
                           run_threads();
                         }
                       });
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
