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
  std::size_t digest = 0;  // hash of everything copied to the host
};

// The simulated GPU. Hold `mutex` for any use. Queued work runs inside the host threads' calls.
class Gpu {
 public:
  std::mutex mutex;
  Memory memory;
  Counters counters;
  double milliseconds = 0;   // a simulated clock, advanced by the work that runs
  std::int64_t changes = 0;  // number of tasks that have written to memory

  Gpu();

  cudaStream_t create_stream();
  static Mark end_of(cudaStream_t stream);

  // Queues work on a stream or, while the stream is being captured, adds it to the graph.
  cudaError_t queue(cudaStream_t stream, Work work);
  cudaError_t queue_task(cudaStream_t stream, Task task);

  // These run queued work until it is done, releasing the mutex while waiting for another rank.
  void wait_for(const Mark& mark);
  void wait_for_all();

  // Starts a thread that runs queued work when the host has been idle for a while. Otherwise a rank
  // that waits in MPI would hold back a sum that another rank is waiting for.
  void keep_moving();

  cudaError_t begin_capture(cudaStream_t stream);
  cudaError_t end_capture(std::vector<Work>& graph);
  // Fails the graph capture, as a call that waits or allocates does in CUDA, and returns true.
  // Returns false if this thread is not capturing.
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

// Returns the process's GPU. It is never destroyed, so threads may use it until the process ends.
Gpu& gpu();

}  // namespace dnv2::stand_in
