#include "compute/backend_cuda/module/double_buffer.h"

#include "compute/backend_cuda/module/status.h"

namespace dnv2::backend_cuda {

DoubleBuffer::DoubleBuffer(void* destination, std::size_t most_bytes, cudaStream_t queue)
    : destination_(destination),
      queue_(queue),
      staging_(allocate_on_gpu(most_bytes, queue)),
      copier_(create_stream()),
      handover_(record_event(queue, cudaEventDisableTiming)) {
  hand_over(queue_, copier_.get(), handover_);  // uploads must wait until the buffer is zeroed
}

void DoubleBuffer::feed(const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(staging_.data(), source, bytes, cudaMemcpyHostToDevice, copier_.get()),
        "cudaMemcpyAsync to the GPU");
  hand_over(copier_.get(), queue_, handover_);
  check(cudaMemcpyAsync(destination_, staging_.data(), bytes, cudaMemcpyDeviceToDevice, queue_),
        "cudaMemcpyAsync within the GPU");
  // Let the next upload start once this copy has read the staging buffer, during the step.
  hand_over(queue_, copier_.get(), handover_);
}

}  // namespace dnv2::backend_cuda
