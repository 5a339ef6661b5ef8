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
  Seconds time{};  // mean time of one run
};

struct Tuner {
  cudnnHandle_t handle;
  cudaStream_t stream;  // the stream that `handle` uses
  void* workspace;      // large enough for any of the engines
  BoundConvolution bound;

  // Returns the fastest engine, or throws Error if none runs. One with 16-bit sums counts only if
  // its result matches that of one without. Overwrites all the tensors except the weights.
  TimedEngine find_fastest(std::vector<Engine> engines) const;
};

}  // namespace dnv2::backend_cuda
