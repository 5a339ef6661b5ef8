#pragma once

#include <functional>

#include "compute/backend_cuda/module/resources.h"

namespace dnv2::backend_cuda {

// A CUDA graph of everything that a function queues on a stream. Addresses are fixed at capture.
class Recording {
 public:
  // Captures `work` without running it. On failure, throws Error and leaves the stream usable.
  Recording(cudaStream_t stream, const std::function<void()>& work);

  void replay() const;

 private:
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

}  // namespace dnv2::backend_cuda
