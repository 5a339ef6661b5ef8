#pragma once

#include <functional>

#include "compute/backend_cuda/module/resources.h"

namespace dnv2::backend_cuda {

// A CUDA graph of all that some work queues on a stream, with the addresses that it had then.
class Recording {
 public:
  // Runs none of the work. If that cannot be recorded, throws Error and leaves the stream usable.
  Recording(cudaStream_t stream, const std::function<void()>& work);

  void replay() const;

 private:
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

}  // namespace dnv2::backend_cuda
