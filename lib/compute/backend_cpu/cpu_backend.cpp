#include "compute/backend_cpu/cpu_backend.h"

#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "compute/backend_cpu/convolutions.h"
#include "compute/backend_cpu/own_convolution.h"
#include "compute/backend_cpu/thread_launcher.h"
#include "compute/kernels/kernels.h"

namespace dnv2::backend_cpu {
namespace {

constexpr std::size_t kAlignment = 256;
constexpr std::size_t kHugePage = 2 * kMebibyte;

// Winograd multiplies in fp32, which beats AVX-512 bf16 only in wide layers, and never beats AMX.
bool winograd_is_faster(const OwnConvolution& plan) {
  constexpr int kWide = 256;
  if (plan.type == device::DataType::kFloat32 || !Convolutions::has_fast_bfloat16()) return true;
  return !Convolutions::has_amx() && std::min(plan.kernel.batch, plan.kernel.channels) >= kWide;
}

// oneDNN's NHWC weight gradients are much slower than its matrix products. With AVX-512, that is
// true only of strided convolutions that do not read the input image.
bool patches_are_faster(const OwnConvolution& plan) {
  if (!Convolutions::has_avx512()) return true;
  return plan.window.stride > 1 && plan.kernel.channels >= device::kChannelGroup;
}

std::optional<OwnConvolution> plan_own_convolution(const device::Operation& operation) {
  if (auto plan = plan_winograd(operation); plan && winograd_is_faster(*plan)) return plan;
  if (auto plan = plan_patches(operation); plan && patches_are_faster(*plan)) return plan;
  return std::nullopt;
}

std::size_t kernel_scratch_bytes(const device::Operation& operation) {
  return std::visit([](const auto& op) { return kernels::scratch_bytes<ThreadLauncher>(op); },
                    operation);
}

class CpuBackend final : public device::Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) { omp_set_num_threads(threads); }

  std::string description() const override {
    return fmt::format("the CPU ({} {}, {})", threads_, noun_for(threads_, "thread"),
                       Convolutions::description());
  }

  device::DataType narrow_type() const override {
    return Convolutions::has_fast_bfloat16() ? device::DataType::kBFloat16
                                             : device::DataType::kFloat32;
  }

  // The image's channels are not padded: oneDNN has kernels for so few, which avoid wasted work.
  int image_channels(int channels) const override { return channels; }

  // Counts only our own scratch memory, since oneDNN needs little in comparison.
  device::WorkspaceNeed workspace_need(const device::Operation& operation) const override {
    const auto plan = plan_own_convolution(operation);
    const std::size_t bytes = plan ? plan->scratch_bytes : kernel_scratch_bytes(operation);
    return {bytes, bytes};
  }

  // Adds the traffic of a reduction, which writes its table of partial sums and reads it back.
  device::Work work_of(const device::Operation& operation) const override {
    device::Work work = device::work_of(operation);
    work.bytes += 2.0 * kernel_scratch_bytes(operation);
    return work;
  }

  device::Buffer allocate(std::size_t bytes) override {
    const std::size_t alignment = bytes < kHugePage ? kAlignment : kHugePage;
    const std::size_t rounded = round_up(std::max(bytes, kAlignment), alignment);
    void* data = std::aligned_alloc(alignment, rounded);
    if (!data) {
      throw Error("out of memory, asking for {} MiB; lower batch_size_per_gpu", bytes / kMebibyte);
    }
    // Ask for huge pages, which spare the convolutions most TLB misses. A refusal is harmless.
    if (alignment == kHugePage) madvise(data, rounded, MADV_HUGEPAGE);
    // Pages released with MADV_DONTNEED read as zeros on first use, so they need no memset.
    const bool is_dropped = alignment == kHugePage && madvise(data, rounded, MADV_DONTNEED) == 0;
    if (!is_dropped) std::memset(data, 0, bytes);
    return {data, bytes, std::free};
  }

  // Touches every page now, so that page faults do not stall training at the first checkpoint.
  device::Buffer allocate_host(std::size_t bytes) override {
    device::Buffer buffer = allocate(bytes);
    std::memset(buffer.data(), 0, bytes);
    return buffer;
  }

  void upload(void* destination, const void* source, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(destination, source, bytes);
  }

  void download(void* destination, const void* source, std::size_t bytes) override {
    upload(destination, source, bytes);
  }

  device::PreparedOperation prepare(const device::Operation& operation) override {
    if (const auto plan = plan_own_convolution(operation)) {
      log::debug("Convolution on {}", plan->method);
      workspace_.reserve(plan->scratch_bytes);
      return [this, run = plan->run] { run(workspace_.data()); };
    }
    return std::visit([this](const auto& op) { return prepare_one(op); }, operation);
  }

  device::Fence fence() override {
    return [] {};
  }

 private:
  template <typename Op>
  device::PreparedOperation prepare_one(const Op& op) {
    if constexpr (requires { convolutions_.prepare(op); }) {
      return convolutions_.prepare(op);
    } else {
      workspace_.reserve(kernels::scratch_bytes<ThreadLauncher>(op));
      return [this, op] { kernels::run(launcher_, op, workspace_.data()); };
    }
  }

  int threads_;
  ThreadLauncher launcher_;
  device::Workspace workspace_{*this};
  Convolutions convolutions_{workspace_};
};

}  // namespace

std::unique_ptr<device::Backend> create_backend(const device::BackendOptions& options) {
  return std::make_unique<CpuBackend>(options.threads);
}

}  // namespace dnv2::backend_cpu
