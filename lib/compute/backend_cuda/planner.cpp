#include "compute/backend_cuda/planner.h"

#include <memory>
#include <variant>

#include "base/files.h"
#include "compute/backend_cuda/lowering.h"
#include "compute/backend_cuda/thread_layout.h"
#include "compute/kernels/kernels.h"

namespace dnv2::backend_cuda {
namespace {

// The workspace allowed to a cuDNN engine for tables and partial sums, on top of tensor copies.
constexpr std::size_t kWorkspaceBeyondCopies = 256 * kMebibyte;
constexpr std::size_t kLeastDnnWorkspace = 64 * kMebibyte;

// Estimates, not measurements, of the GPU memory taken by the kernels that cuDNN and cuBLAS load on
// first use together with the CUDA graphs, and by NCCL's buffers.
constexpr std::size_t kCodeBytes = 256 * kMebibyte;
constexpr std::size_t kNcclBytes = 512 * kMebibyte;

struct CountingLauncher : GpuLauncherTraits {
  using Half = float;
  using BFloat16 = float;

  int& launches;

  void operator()(kernels::Grid grid, const auto& /*kernel*/) const {
    if (thread_count(grid) > 0) ++launches;
  }
  void operator()(kernels::Blocks /*blocks*/, const auto& /*kernel*/) const { ++launches; }
  void multiply(const kernels::Products& /*products*/) const { ++launches; }
};

std::size_t scratch_bytes_of(const device::Operation& operation) {
  return std::visit([](const auto& op) { return kernels::scratch_bytes<CountingLauncher>(op); },
                    operation);
}

template <typename Op>
int launches_of(const Op& op) {
  int launches = 0;
  const CountingLauncher launcher{.launches = launches};
  if constexpr (requires { kernels::run(launcher, op, nullptr); }) {
    // The scratch memory is never accessed; the kernels only need its address.
    const auto scratch =
        std::make_unique_for_overwrite<std::byte[]>(kernels::scratch_bytes<CountingLauncher>(op));
    kernels::run(launcher, op, scratch.get());
    return launches;
  } else {
    return 1;
  }
}

}  // namespace

std::size_t workspace_cap(const Convolution& convolution) {
  const std::size_t elements =
      convolution.input.elements() + convolution.kernel.elements() + convolution.output.elements();
  return elements * size_of(convolution.type) + kWorkspaceBeyondCopies;
}

// Tensor cores read channels 16 bytes at a time.
int GpuPlanner::image_channels(int channels) const {
  return round_up(channels, device::kChannelGroup);
}

// Unlike cuBLAS, cuDNN has no engine from 16-bit tensors to an fp32 weight gradient.
device::DataType GpuPlanner::kernel_gradient_type(const Window& window,
                                                  device::DataType type) const {
  return window.is_pointwise() ? device::DataType::kFloat32 : type;
}

// A deterministic choice of engine may not depend on how much memory is free.
device::WorkspaceNeed GpuPlanner::workspace_need(const device::Operation& operation) const {
  if (const std::optional<Convolution> convolution = dnn_convolution_of(operation)) {
    const std::size_t cap = workspace_cap(*convolution);
    return {deterministic_ ? cap : kLeastDnnWorkspace, cap};
  }
  const std::size_t bytes = scratch_bytes_of(operation);
  return {bytes, bytes};
}

std::size_t GpuPlanner::library_bytes(int ranks) const {
  return kCodeBytes + (ranks > 1 ? kNcclBytes : 0);
}

device::Work GpuPlanner::work_of(const device::Operation& operation) const {
  if (const auto* folded = std::get_if<device::FoldedConv>(&operation)) {
    device::Work work = work_of(folded->conv);
    const device::Work norm = work_of(folded->norm_in_place());
    work.bytes += norm.bytes;
    work.launches += norm.launches;
    return work;
  }
  device::Work work = device::work_of(operation);
  // Add the traffic of a reduction, which writes its table of partial sums and reads it back.
  work.bytes += 2.0 * scratch_bytes_of(operation);
  work.launches = std::visit([](const auto& op) { return launches_of(op); }, operation);
  return work;
}

}  // namespace dnv2::backend_cuda
