// The seam between host code and a device.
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

// Memory that frees itself. It must not outlive its backend.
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

// Calling it queues the operation, and allocates nothing.
using PreparedOperation = std::function<void()>;

// Calling it waits for the work that was queued before it was made.
using Fence = std::function<void()>;

// Calling it queues a copy from the host, as Backend::upload() does, to a place fixed beforehand.
using Feed = std::function<void(const void* source, std::size_t bytes)>;

struct BackendOptions {
  int threads = 1;    // of the CPU backend
  int gpu_index = 0;  // among the visible GPUs
  bool deterministic = false;
  // The rest are for a GPU.
  bool records_graphs = true;
  std::filesystem::path tuning_cache;  // a file, or empty for none
  // Told of what costs speed, but changes no result.
  std::function<void(const std::string&)> warn = [](const std::string& /*message*/) {};
  // Told of each choice of an algorithm.
  std::function<void(const std::string&)> explain = [](const std::string& /*message*/) {};
};

// One device with one queue: work runs in the order it was queued, perhaps after the call returns.
// Use it from one thread. Failures throw Error; nothing falls back to another device.
class Backend : public Planner {
 public:
  // The hardware and its library, for the log.
  virtual std::string description() const = 0;

  // Empty if the device's memory is the host's.
  virtual std::optional<std::size_t> free_bytes() const { return std::nullopt; }
  // Keeps the operations that are prepared from now on to a workspace of this size, so that memory
  // is left for what is allocated after them. Give at least their WorkspaceNeed::least.
  virtual void limit_workspace(std::size_t /*bytes*/) {}

  // Zeroed, and aligned to 256 bytes.
  virtual Buffer allocate(std::size_t bytes) = 0;
  // The same in host memory, which copies can use without waiting.
  virtual Buffer allocate_host(std::size_t bytes) = 0;

  // Queued copies. Leave the host side alone until a later fence has passed.
  virtual void upload(void* destination, const void* source, std::size_t bytes) = 0;
  virtual void download(void* destination, const void* source, std::size_t bytes) = 0;

  // For the inputs of each step. A GPU starts such a copy at once, into a second buffer, beside the
  // work that is already queued; so the source must be ready at the call.
  virtual Feed prepare_feed(void* destination, std::size_t /*most_bytes*/) {
    return [=, this](const void* source, std::size_t bytes) { upload(destination, source, bytes); };
  }

  // Chooses an algorithm for these shapes and binds it to these addresses. It may time candidates,
  // which overwrites the operation's outputs and a convolution's inputs, apart from its weights.
  virtual PreparedOperation prepare(const Operation& operation) = 0;

  // `work` calls prepared operations and nothing else. A GPU records them, and replays them at the
  // cost of one launch.
  virtual PreparedOperation record(PreparedOperation work) { return work; }

  // Runs the operation, and waits for it.
  virtual Seconds time(const PreparedOperation& operation) {
    const Stopwatch stopwatch;
    operation();
    return stopwatch.elapsed();
  }

  virtual Fence fence() = 0;
  void synchronize() { fence()(); }

  // A device with a link of its own to the other ranks' overrides these two. One rank makes the
  // rendezvous, and all connect with it. Null means that memory is the host's, for MPI to sum.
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
