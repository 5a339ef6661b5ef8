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
  void* workspace;      // scratch memory that is large enough for any of the engines
  BoundConvolution bound;

  // Returns the fastest engine, or throws Error if none runs. An engine that sums in 16 bits must
  // match the result of one that does not. Overwrites all the tensors except the weights.
  TimedEngine find_fastest(std::vector<Engine> engines) const;
};

}  // namespace dnv2::backend_cuda
