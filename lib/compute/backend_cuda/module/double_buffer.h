#pragma once

#include <cstddef>

#include "compute/backend_cuda/module/resources.h"

namespace dnv2::backend_cuda {

// Uploads the next step's input while the GPU works on this step. The data goes to a second buffer,
// and a device-to-device copy then moves it to the address that the recorded step reads.
class DoubleBuffer {
 public:
  DoubleBuffer(void* destination, std::size_t most_bytes, cudaStream_t queue);

  // Queues an upload from host memory. It overlaps with queued work only if `source` is pinned.
  void feed(const void* source, std::size_t bytes);

 private:
  void* destination_;
  cudaStream_t queue_;
  device::Buffer staging_;
  Stream copier_;
  Event handover_;
};

}  // namespace dnv2::backend_cuda
