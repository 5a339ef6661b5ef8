#pragma once

#include <cstddef>

#include "compute/backend_cuda/module/resources.h"

namespace dnv2::backend_cuda {

// Brings the next step's input across the bus while the GPU works on this one. It waits in a second
// buffer, and a copy within the GPU takes it to the address that the recorded step reads.
class DoubleBuffer {
 public:
  DoubleBuffer(void* destination, std::size_t most_bytes, cudaStream_t queue);

  // `source` is host memory, and overlaps with the queue only if it is pinned.
  void feed(const void* source, std::size_t bytes);

 private:
  void* destination_;
  cudaStream_t queue_;
  device::Buffer waiting_room_;
  Stream copier_;
  Event handover_;
};

}  // namespace dnv2::backend_cuda
