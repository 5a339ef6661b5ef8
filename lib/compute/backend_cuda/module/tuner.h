// Finds the fastest of a convolution's engines, by timing them.
#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <vector>

#include "base/stopwatch.h"
#include "compute/backend_cuda/lowering.h"
#include "compute/backend_cuda/module/engines.h"

namespace dnv2::backend_cuda {

struct TimedEngine {
  Engine engine;
  Seconds time{};  // of one run
};

struct Tuner {
  cudnnHandle_t handle;
  cudaStream_t stream;  // the handle's
  void* workspace;      // enough for any of the engines
  BoundConvolution bound;

  // Overwrites all the convolution's tensors but its weights. An engine with 16-bit sums takes part
  // only if it agrees with one that has none. Throws Error if no engine runs.
  TimedEngine find_fastest(std::vector<Engine> engines) const;
};

}  // namespace dnv2::backend_cuda
