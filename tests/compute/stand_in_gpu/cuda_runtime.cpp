// Fakes of the CUDA runtime functions that the CUDA module calls.
#include <cuda_runtime_api.h>
#include <execinfo.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include "base/files.h"
#include "base/geometry.h"
#include "compute/stand_in_gpu/gpu.h"
#include "compute/stand_in_gpu/launch.h"
#include "compute/stand_in_gpu/settings.h"

using namespace dnv2::stand_in;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct CUevent_st {
  bool is_timed = false;
  std::optional<Mark> mark;
  std::shared_ptr<double> milliseconds;
};

struct CUgraph_st {
  std::vector<Work> work;
};

struct CUgraphExec_st {
  std::shared_ptr<const std::vector<Work>> work;
};

namespace {

thread_local int current_gpu = 0;

// Returns whether the `skip_wait` setting says to skip this wait. Waits are told apart by their two
// innermost callers in the CUDA module, and numbered in order of first use.
[[gnu::noinline]] bool skips_this_wait() {
  static std::vector<std::array<void*, 4>> waits;
  if (!settings().skip_wait) return false;
  std::array<void*, 4> frames{};
  backtrace(frames.data(), frames.size());
  const auto number = std::ranges::find(waits, frames) - waits.begin() + 1;
  if (number > std::ssize(waits)) {
    waits.push_back(frames);
    if (number == settings().skip_wait) fmt::print(stderr, "Stand-in GPU: skipping a wait\n");
  }
  return number == settings().skip_wait;
}

void require_side(const void* data, std::size_t bytes, bool on_gpu) {
  if (on_gpu) return gpu().memory.require(data, bytes, "a copy");
  if (gpu().memory.is_on_gpu(data)) fail("the host's side of a copy is GPU memory");
}

}  // namespace

// Devices.

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = settings().gpus;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int index) {
  if (index < 0 || index >= settings().gpus) return cudaErrorInvalidDevice;
  current_gpu = index;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* index) {
  *index = current_gpu;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  if (index < 0 || index >= settings().gpus) return cudaErrorInvalidDevice;
  *properties = {.name = "Stand-in for tests, not a real GPU"};
  properties->major = settings().sm_version / 10;
  properties->minor = settings().sm_version % 10;
  properties->totalGlobalMem = gpu().memory.total_bytes();
  return cudaSuccess;
}

// No error is ever pending, since the stand-in returns each from the call that caused it.
cudaError_t cudaGetLastError() { return cudaSuccess; }

// Memory.

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const std::scoped_lock lock(gpu().mutex);
  *free = gpu().memory.free_bytes();
  *total = gpu().memory.total_bytes();
  if (settings().shrink_to_mib) gpu().memory.shrink_to(settings().shrink_to_mib * dnv2::kMebibyte);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  const std::scoped_lock lock(gpu().mutex);
  if (gpu().spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  *data = gpu().memory.allocate(bytes);
  ++gpu().changes;
  return *data ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* data) {
  const std::scoped_lock lock(gpu().mutex);
  if (gpu().spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  gpu().wait_for_all();
  gpu().memory.release(data);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** data, std::size_t bytes) {
  const std::scoped_lock lock(gpu().mutex);
  if (gpu().spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  *data = std::aligned_alloc(256, dnv2::round_up<std::size_t>(bytes, 256));
  poison(*data, bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* data) {
  const std::scoped_lock lock(gpu().mutex);
  if (gpu().spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  gpu().wait_for_all();
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t stream) {
  if (value != 0) return cudaErrorNotSupported;
  const std::scoped_lock lock(gpu().mutex);
  return gpu().queue(stream, [=] {
    gpu().memory.require(data, bytes, "a memset");
    clear(data, bytes);
    ++gpu().changes;
  });
}

// Unlike CUDA, this also defers copies of pageable memory, as the Backend interface allows.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const std::scoped_lock lock(gpu().mutex);
  return gpu().queue(stream, [=] {
    require_side(from, bytes, kind != cudaMemcpyHostToDevice);
    require_side(to, bytes, kind != cudaMemcpyDeviceToHost);
    std::memcpy(to, from, bytes);
    if (kind != cudaMemcpyDeviceToHost) {
      ++gpu().changes;
    } else if (settings().report) {
      std::size_t& digest = gpu().counters.digest;
      digest = 31 * digest + std::hash<std::string_view>()({static_cast<const char*>(to), bytes});
    }
  });
}

// Streams and events.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const std::scoped_lock lock(gpu().mutex);
  *stream = gpu().create_stream();
  return cudaSuccess;
}

// Does nothing, so work that is still queued on the stream runs as it would in CUDA.
cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::scoped_lock lock(gpu().mutex);
  if (gpu().spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  gpu().wait_for(Gpu::end_of(stream));
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const std::scoped_lock lock(gpu().mutex);
  return skips_this_wait() ? cudaSuccess : gpu().queue_task(stream, {.after = event->mark});
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{.is_timed = (flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::scoped_lock lock(gpu().mutex);
  event->milliseconds = std::make_shared<double>();
  gpu().queue_task(stream, {.try_to_run = [time = event->milliseconds] {
                     *time = gpu().milliseconds;
                     return true;
                   }});
  event->mark = Gpu::end_of(stream);
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const std::scoped_lock lock(gpu().mutex);
  if (gpu().spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  if (!skips_this_wait() && event->mark) gpu().wait_for(*event->mark);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  const std::scoped_lock lock(gpu().mutex);
  for (const CUevent_st* event : {start, stop}) {
    if (!event->is_timed || !event->mark) return cudaErrorInvalidResourceHandle;
    if (!event->mark->is_reached()) return cudaErrorNotReady;
  }
  *milliseconds = static_cast<float>(*stop->milliseconds - *start->milliseconds);
  return cudaSuccess;
}

// Graphs.

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (mode != cudaStreamCaptureModeThreadLocal) return cudaErrorNotSupported;
  const std::scoped_lock lock(gpu().mutex);
  return gpu().begin_capture(stream);
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  const std::scoped_lock lock(gpu().mutex);
  std::vector<Work> work;
  const cudaError_t status = gpu().end_capture(work);
  *graph = status == cudaSuccess ? new CUgraph_st{std::move(work)} : nullptr;
  return status;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{std::make_shared<std::vector<Work>>(graph->work)};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const std::scoped_lock lock(gpu().mutex);
  ++gpu().counters.replays;
  return gpu().queue(stream, [graph = executable->work] {
    for (const Work& work : *graph) work();
  });
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
