#include "compute/backend_cuda/module/resources.h"

#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/geometry.h"
#include "compute/backend_cuda/module/status.h"

namespace dnv2::backend_cuda {

Stream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return Stream(stream);
}

Event record_event(cudaStream_t stream, unsigned flags) {
  cudaEvent_t handle = nullptr;
  check(cudaEventCreateWithFlags(&handle, flags), "cudaEventCreateWithFlags");
  Event event(handle);
  check(cudaEventRecord(handle, stream), "cudaEventRecord");
  return event;
}

void hand_over(cudaStream_t leader, cudaStream_t waiter, const Event& event) {
  check(cudaEventRecord(event.get(), leader), "cudaEventRecord");
  check(cudaStreamWaitEvent(waiter, event.get()), "cudaStreamWaitEvent");
}

Seconds time_on(cudaStream_t stream, const std::function<void()>& work) {
  const Event start = record_event(stream, cudaEventDefault);
  work();
  const Event stop = record_event(stream, cudaEventDefault);
  check(cudaEventSynchronize(stop.get()), "the GPU's work, while it was timed,");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "cudaEventElapsedTime");
  return Seconds(milliseconds / 1e3);
}

std::size_t free_gpu_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free;
}

device::Buffer allocate_on_gpu(std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return {};
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw Error(
        "out of GPU memory: {} MiB more are needed, and {} MiB are free; lower the batch size or "
        "the image size, or stop other programs on this GPU",
        divide_up(bytes, kMebibyte), free_gpu_bytes() / kMebibyte);
  }
  check(status, "cudaMalloc");
  // cudaFree waits for queued work, which may still use the memory.
  device::Buffer buffer(data, bytes, [](void* memory) { cudaFree(memory); });
  check(cudaMemsetAsync(data, 0, bytes, stream), "cudaMemsetAsync");
  return buffer;
}

device::Buffer allocate_pinned(std::size_t bytes) {
  if (bytes == 0) return {};
  void* data = nullptr;
  check(cudaMallocHost(&data, bytes), fmt::format("cudaMallocHost of {} bytes", bytes).c_str());
  std::memset(data, 0, bytes);
  return {data, bytes, [](void* memory) { cudaFreeHost(memory); }};
}

}  // namespace dnv2::backend_cuda
