// The interface between host code and a compute device, either the CPU or a GPU.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/stopwatch.h"
#include "compute/device/gradient_reducer.h"
#include "compute/device/operations.h"
#include "compute/device/planner.h"

namespace dnv2::device {

// Owns memory from a backend, and frees it. A buffer must not outlive its backend.
class Buffer {
 public:
  Buffer() = default;
  Buffer(void* data, std::size_t bytes, void (*release)(void*))
      : data_(data, release), bytes_(bytes) {}

  template <typename T = std::byte>
  T* data() const {
    return static_cast<T*>(data_.get());
  }
  std::size_t bytes() const { return bytes_; }

 private:
  std::unique_ptr<void, void (*)(void*)> data_{nullptr, nullptr};
  std::size_t bytes_ = 0;
};

// A function that queues an operation, without allocating anything.
using PreparedOperation = std::function<void()>;

// A function that waits for all work that was queued before the fence was created.
using Fence = std::function<void()>;

// A function that queues a copy from the host, like Backend::upload(), to a fixed destination.
using Feed = std::function<void(const void* source, std::size_t bytes)>;

struct BackendOptions {
  int threads = 1;    // number of threads for the CPU backend
  int gpu_index = 0;  // index among the visible GPUs
  bool deterministic = false;
  // The remaining options apply only to a GPU.
  bool records_graphs = true;
  std::filesystem::path tuning_cache;  // file of tuned cuDNN engines; empty for none
  // Called with a warning about anything that costs speed but changes no result.
  std::function<void(const std::string&)> warn = [](const std::string& /*message*/) {};
  // Called with a description of each algorithm that the backend chooses.
  std::function<void(const std::string&)> explain = [](const std::string& /*message*/) {};
};

// One device with one queue: work runs in the order it was queued, perhaps after the call returns.
// Use it from one thread. Failures throw Error; nothing falls back to another device.
class Backend : public Planner {
 public:
  // Returns a description of the hardware and its libraries, for the log.
  virtual std::string description() const = 0;

  // Returns the free device memory, or nullopt if the device uses host memory.
  virtual std::optional<std::size_t> free_bytes() const { return std::nullopt; }
  // Limits the workspace of operations that are prepared from now on, to leave memory for later
  // allocations. `bytes` must be at least their WorkspaceNeed::least.
  virtual void limit_workspace(std::size_t /*bytes*/) {}

  // Allocates device memory, zeroed and aligned to 256 bytes.
  virtual Buffer allocate(std::size_t bytes) = 0;
  // Allocates zeroed, aligned host memory that can be copied asynchronously (pinned, on a GPU).
  virtual Buffer allocate_host(std::size_t bytes) = 0;

  // upload() and download() only queue a copy. Do not touch the host memory until a later fence.
  virtual void upload(void* destination, const void* source, std::size_t bytes) = 0;
  virtual void download(void* destination, const void* source, std::size_t bytes) = 0;

  // Returns a function that uploads each step's input. A GPU starts the copy at once, into a second
  // buffer and alongside queued work, so the source must be ready at the call.
  virtual Feed prepare_feed(void* destination, std::size_t /*most_bytes*/) {
    return [=, this](const void* source, std::size_t bytes) { upload(destination, source, bytes); };
  }

  // Chooses an algorithm for these shapes and binds it to these addresses. It may time candidates,
  // which overwrites the operation's outputs and a convolution's inputs, apart from its weights.
  virtual PreparedOperation prepare(const Operation& operation) = 0;

  // Returns a function that does the same as `work`, which may call only prepared operations. A GPU
  // records them as a graph, and replays them at the cost of one launch.
  virtual PreparedOperation record(PreparedOperation work) { return work; }

  // Runs the operation, waits for it, and returns the time that it took.
  virtual Seconds time(const PreparedOperation& operation) {
    const Stopwatch stopwatch;
    operation();
    return stopwatch.elapsed();
  }

  virtual Fence fence() = 0;
  void synchronize() { fence()(); }

  // A device that can sum across ranks itself, as with NCCL, overrides these two. One rank creates
  // a rendezvous ID, and all pass it to connect(). If that returns null, MPI sums in host memory.
  virtual std::string new_rendezvous() { return {}; }
  virtual std::unique_ptr<GradientReducer> connect(const std::string& /*rendezvous*/, int /*rank*/,
                                                   int /*ranks*/) {
    return nullptr;
  }
};

// Temporary memory that the operations of one backend share, since only one runs at a time.
// They reserve it when prepared, and ask for its address when queued.
class Workspace {
 public:
  explicit Workspace(Backend& backend) : backend_(backend) {}

  void reserve(std::size_t bytes) {
    if (bytes <= buffer_.bytes()) return;
    backend_.synchronize();
    buffer_ = {};
    buffer_ = backend_.allocate(bytes);
  }
  std::byte* data() const { return buffer_.data(); }
  std::size_t bytes() const { return buffer_.bytes(); }

 private:
  Backend& backend_;
  Buffer buffer_;
};

}  // namespace dnv2::device
