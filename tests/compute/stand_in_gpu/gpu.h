// The one GPU of this process, which the fake libraries share.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "compute/stand_in_gpu/memory.h"
#include "compute/stand_in_gpu/streams.h"

namespace dnv2::stand_in {

using Work = std::function<void()>;

struct Counters {
  int launches = 0;  // calls that queue a kernel, a convolution or a matrix product
  int replays = 0;
  int communicators = 0;
  std::size_t digest = 0;  // of all that was copied to the host
};

// Hold `mutex` for any use. Queued work runs inside the calls of the host's threads.
class Gpu {
 public:
  std::mutex mutex;
  Memory memory;
  Counters counters;
  double milliseconds = 0;   // a made-up clock, which the work moves on
  std::int64_t changes = 0;  // counts the work that has written to memory

  Gpu();

  cudaStream_t create_stream();
  static Mark end_of(cudaStream_t stream);

  // For work that a graph can hold.
  cudaError_t queue(cudaStream_t stream, Work work);
  cudaError_t queue_task(cudaStream_t stream, Task task);

  // These let go of the mutex while another rank holds the work up.
  void wait_for(const Mark& mark);
  void wait_for_all();

  // From now on, work that the host has left alone for a while runs by itself. Otherwise a rank
  // that waits in MPI would hold back a sum that another rank waits for.
  void keep_moving();

  cudaError_t begin_capture(cudaStream_t stream);
  cudaError_t end_capture(std::vector<Work>& graph);
  // True if this thread is capturing. The capture then fails, as it does at a call that waits or
  // allocates.
  bool spoils_capture();

 private:
  struct Capture {
    cudaStream_t stream;
    std::thread::id thread = std::this_thread::get_id();
    std::vector<Work> graph;
    bool has_failed = false;
  };

  void run_with_memory_open(const Work& work);

  Scheduler scheduler_;
  std::optional<Capture> capture_;
  std::int64_t tasks_queued_ = 0;
  std::once_flag keeps_moving_;
};

// It is never destroyed, so threads may use it until the process ends.
Gpu& gpu();

}  // namespace dnv2::stand_in
