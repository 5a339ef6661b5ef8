// CUDA's resources, each with an owner that frees it. They belong to the thread's current GPU.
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

// An event that happens when the stream has done what is in it now.
Event record_event(cudaStream_t stream, unsigned flags);

// Holds `waiter` until `leader` has done what is in it now. A wait takes the event as it is at the
// time, so one event serves any number of calls.
void hand_over(cudaStream_t leader, cudaStream_t waiter, const Event& event);

// The GPU's time for what `work` queues on the stream. Waits for it.
Seconds time_on(cudaStream_t stream, const std::function<void()>& work);

std::size_t free_gpu_bytes();

// The zeroing is queued on the stream, so it precedes whatever is queued later.
device::Buffer allocate_on_gpu(std::size_t bytes, cudaStream_t stream);

// Zeroed and page-locked.
device::Buffer allocate_pinned(std::size_t bytes);

}  // namespace dnv2::backend_cuda
