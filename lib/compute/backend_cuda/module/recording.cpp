#include "compute/backend_cuda/module/recording.h"

#include "compute/backend_cuda/module/status.h"

namespace dnv2::backend_cuda {
namespace {

using CapturedGraph = Owned<cudaGraph_t, cudaGraphDestroy>;

CapturedGraph capture(cudaStream_t stream, const std::function<void()>& work) {
  // Capture in thread-local mode, so that NCCL's threads and the watchdog may go on calling CUDA.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  cudaGraph_t graph = nullptr;
  try {
    work();
  } catch (...) {
    cudaStreamEndCapture(stream, &graph);
    const CapturedGraph discarded(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  return CapturedGraph(graph);
}

}  // namespace

Recording::Recording(cudaStream_t stream, const std::function<void()>& work) : stream_(stream) {
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, capture(stream, work).get()), "cudaGraphInstantiate");
  graph_.reset(graph);
}

void Recording::replay() const { check(cudaGraphLaunch(graph_.get(), stream_), "cudaGraphLaunch"); }

}  // namespace dnv2::backend_cuda
