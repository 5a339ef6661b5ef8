// RAII wrappers for CUDA resources. Each belongs to the GPU that is current on the thread.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>

#include "base/stopwatch.h"
#include "compute/device/backend.h"

namespace dnv2::backend_cuda {

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* handle) const { kDestroy(handle); }
};

template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

Stream create_stream();

// Returns an event that completes when the stream has finished the work queued so far.
Event record_event(cudaStream_t stream, unsigned flags);

// Makes `waiter` wait for the work queued on `leader` so far. A wait uses the event's state at the
// time of the call, so one event can be reused for any number of calls.
void hand_over(cudaStream_t leader, cudaStream_t waiter, const Event& event);

// Waits for what `work` queues on the stream, and returns the GPU time that it took.
Seconds time_on(cudaStream_t stream, const std::function<void()>& work);

std::size_t free_gpu_bytes();

// Allocates zeroed GPU memory. The zeroing is queued on `stream`, ahead of any later work.
device::Buffer allocate_on_gpu(std::size_t bytes, cudaStream_t stream);

// Allocates zeroed, page-locked host memory.
device::Buffer allocate_pinned(std::size_t bytes);

}  // namespace dnv2::backend_cuda
