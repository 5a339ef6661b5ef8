// The functions that the separately compiled kernels need from the rest of the stand-in GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string_view>

namespace dnv2::stand_in {

// Queues `run_all_blocks`, if CUDA would accept the launch.
cudaError_t launch_kernel(const cudaLaunchConfig_t& config, std::size_t argument_bytes,
                          std::function<void()> run_all_blocks);

// Aborts, for a misuse that would corrupt a real GPU's results or that the stand-in cannot imitate.
[[noreturn]] void fail(std::string_view reason);

}  // namespace dnv2::stand_in
