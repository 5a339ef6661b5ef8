// Fakes of the cuDNN functions that need a GPU. All other calls go to the real library.
#include <cudnn.h>

#include <optional>
#include <tuple>

#include "compute/stand_in_gpu/arithmetic.h"
#include "compute/stand_in_gpu/cudnn_descriptors.h"
#include "compute/stand_in_gpu/gpu.h"
#include "compute/stand_in_gpu/settings.h"

using namespace dnv2::stand_in;

namespace {

// Returns a made-up run time. The first-ranked engine is not the fastest, so tuning is needed.
double milliseconds_for(const Execution& execution) {
  return (execution.has_narrow_sums ? 0.03 : 0.1) + 0.002 * ((execution.rank + 5) % 17);
}

// Skips a repeat of the last convolution if memory is unchanged; the tuner repeats many times.
void compute_unless_repeated(const dnv2::backend_cuda::BoundConvolution& bound, float factor) {
  const auto& [convolution, at] = bound;
  const auto request = [&] {
    return std::tuple(convolution, at.input, at.kernel, at.output, factor, gpu().changes);
  };
  static std::optional<decltype(request())> latest;
  if (latest == request()) return;
  compute(bound, factor);
  ++gpu().changes;
  latest = request();
}

void execute(const Execution& execution) {
  if (execution.workspace_bytes > 0) {
    gpu().memory.require(execution.workspace, execution.workspace_bytes, "cuDNN's workspace");
    poison(execution.workspace, execution.workspace_bytes);
  }
  const bool is_spoiled = execution.has_narrow_sums && settings().spoil_narrow_sums;
  compute_unless_repeated(execution.bound, is_spoiled ? 1.02F : 1);
  gpu().milliseconds += milliseconds_for(execution);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
  *stream = handle->stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variant_pack) {
  const Execution execution = execution_of(plan, variant_pack);
  const std::scoped_lock lock(gpu().mutex);
  ++gpu().counters.launches;
  const cudaError_t status = gpu().queue(handle->stream, [execution] { execute(execution); });
  return status == cudaSuccess ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED_CUDART;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
