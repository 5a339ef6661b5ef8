#include "compute/stand_in_gpu/gpu.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <utility>

#include "base/files.h"
#include "compute/stand_in_gpu/launch.h"
#include "compute/stand_in_gpu/settings.h"

namespace dnv2::stand_in {
namespace {

using namespace std::chrono_literals;

Stream& stream_of(cudaStream_t handle) {
  if (!handle) fail("the default stream was used");
  return *reinterpret_cast<Stream*>(handle);
}

void print_counters() {
  const auto [launches, replays, communicators, digest] = gpu().counters;
  fmt::print(stderr, "Stand-in GPU: {} launches, {} replays, {} communicators, digest {:x}\n",
             launches, replays, communicators, digest);
}

}  // namespace

Gpu::Gpu() : memory(settings().memory_mib * kMebibyte) {
  memory.set_open(!settings().late);
  if (settings().report) std::atexit(print_counters);
}

cudaStream_t Gpu::create_stream() {
  return reinterpret_cast<cudaStream_t>(&scheduler_.add_stream());
}

Mark Gpu::end_of(cudaStream_t stream) { return stream_of(stream).end(); }

cudaError_t Gpu::queue(cudaStream_t stream, Work work) {
  if (capture_ && capture_->stream == stream) {
    if (capture_->has_failed) return cudaErrorStreamCaptureInvalidated;
    capture_->has_failed = settings().fail_capture != 0;
    if (capture_->has_failed) return cudaErrorStreamCaptureUnsupported;
    capture_->graph.push_back(std::move(work));
    return cudaSuccess;
  }
  return queue_task(stream, {.try_to_run = [work = std::move(work)] {
                      work();
                      return true;
                    }});
}

cudaError_t Gpu::queue_task(cudaStream_t stream, Task task) {
  if (capture_ && capture_->stream == stream) fail("an event or a sum cannot be captured");
  stream_of(stream).tasks.push_back(std::move(task));
  ++tasks_queued_;
  scheduler_.run_beside_host();
  return cudaSuccess;
}

void Gpu::wait_for(const Mark& mark) {
  while (!mark.is_reached()) {
    run_with_memory_open([&] {
      while (!mark.is_reached() && scheduler_.run_towards(mark)) continue;
    });
    if (mark.is_reached()) return;
    mutex.unlock();
    std::this_thread::sleep_for(200us);
    mutex.lock();
  }
}

void Gpu::wait_for_all() {
  while (const std::optional<Mark> mark = scheduler_.unfinished_work()) wait_for(*mark);
}

void Gpu::keep_moving() {
  const auto watch = [this] {
    for (std::int64_t queued_before = 0;; std::this_thread::sleep_for(100ms)) {
      const std::scoped_lock lock(mutex);
      if (std::exchange(queued_before, tasks_queued_) != tasks_queued_) continue;
      if (scheduler_.unfinished_work())
        run_with_memory_open([&] { scheduler_.run_all_that_can(); });
    }
  };
  std::call_once(keeps_moving_, [&] { std::thread(watch).detach(); });
}

cudaError_t Gpu::begin_capture(cudaStream_t stream) {
  if (capture_) return cudaErrorIllegalState;
  capture_ = {stream};
  return cudaSuccess;
}

cudaError_t Gpu::end_capture(std::vector<Work>& graph) {
  if (!capture_) return cudaErrorIllegalState;
  Capture capture = *std::exchange(capture_, std::nullopt);
  graph = std::move(capture.graph);
  return capture.has_failed ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

bool Gpu::spoils_capture() {
  if (!capture_ || capture_->thread != std::this_thread::get_id()) return false;
  capture_->has_failed = true;
  return true;
}

void Gpu::run_with_memory_open(const Work& work) {
  memory.set_open(true);
  work();
  memory.set_open(!settings().late);
}

Gpu& gpu() {
  static Gpu& instance = *new Gpu;
  return instance;
}

cudaError_t launch_kernel(const cudaLaunchConfig_t& config, std::size_t argument_bytes,
                          std::function<void()> run_all_blocks) {
  if (config.gridDim.x == 0 || config.gridDim.x >= 1U << 31 || config.blockDim.x > 1024) {
    return cudaErrorInvalidConfiguration;
  }
  if (argument_bytes > 4096) return cudaErrorInvalidValue;
  const std::scoped_lock lock(gpu().mutex);
  ++gpu().counters.launches;
  return gpu().queue(config.stream, [run = std::move(run_all_blocks)] {
    run();
    ++gpu().changes;
    gpu().milliseconds += 0.005;
  });
}

void fail(std::string_view reason) {
  fmt::print(stderr, "Stand-in GPU: {}\n", reason);
  std::abort();
}

}  // namespace dnv2::stand_in
