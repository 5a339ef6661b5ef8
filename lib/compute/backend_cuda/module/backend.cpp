#include "compute/backend_cuda/module/backend.h"

#include <fmt/format.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "base/error.h"
#include "base/files.h"
#include "compute/backend_cuda/lowering.h"
#include "compute/backend_cuda/module/blas.h"
#include "compute/backend_cuda/module/dnn.h"
#include "compute/backend_cuda/module/double_buffer.h"
#include "compute/backend_cuda/module/launcher.h"
#include "compute/backend_cuda/module/nccl_reducer.h"
#include "compute/backend_cuda/module/recording.h"
#include "compute/backend_cuda/module/resources.h"
#include "compute/backend_cuda/module/status.h"
#include "compute/backend_cuda/planner.h"

namespace dnv2::backend_cuda {
namespace {

using device::PreparedOperation;

std::string platform_of(int gpu_index) {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, gpu_index), "cudaGetDeviceProperties");
  const std::size_t cudnn = cudnnGetVersion();
  return fmt::format("{} (sm_{}{}, {} MiB), CUDA {}.{}, cuDNN {}.{}.{}", gpu.name, gpu.major,
                     gpu.minor, gpu.totalGlobalMem / kMebibyte, CUDART_VERSION / 1000,
                     CUDART_VERSION % 1000 / 10, cudnn / 10000, cudnn % 10000 / 100, cudnn % 100);
}

class CudaBackend final : public device::Backend {
 public:
  CudaBackend(const device::BackendOptions& options, FindLibrary find_library)
      : options_(options),
        find_library_(find_library),
        planner_(options.deterministic),
        stream_(create_stream()),
        blas_(stream()),
        dnn_(stream(), workspace_, options, platform_of(options.gpu_index)) {}

  // Waits for queued work, which may still be using the cuDNN engines and library handles.
  ~CudaBackend() override { cudaStreamSynchronize(stream()); }

  std::string description() const override {
    return fmt::format("GPU {}: {}", options_.gpu_index, platform_of(options_.gpu_index));
  }

  bool is_gpu() const override { return planner_.is_gpu(); }
  device::DataType narrow_type() const override { return planner_.narrow_type(); }
  int image_channels(int channels) const override { return planner_.image_channels(channels); }
  device::DataType kernel_gradient_type(const Window& window,
                                        device::DataType type) const override {
    return planner_.kernel_gradient_type(window, type);
  }
  device::WorkspaceNeed workspace_need(const device::Operation& operation) const override {
    return planner_.workspace_need(operation);
  }
  std::size_t library_bytes(int ranks) const override { return planner_.library_bytes(ranks); }
  device::Work work_of(const device::Operation& operation) const override {
    return planner_.work_of(operation);
  }

  std::optional<std::size_t> free_bytes() const override { return free_gpu_bytes(); }
  void limit_workspace(std::size_t bytes) override { dnn_.limit_workspace(bytes); }

  device::Buffer allocate(std::size_t bytes) override { return allocate_on_gpu(bytes, stream()); }
  device::Buffer allocate_host(std::size_t bytes) override { return allocate_pinned(bytes); }

  void upload(void* destination, const void* source, std::size_t bytes) override {
    if (bytes == 0) return;
    check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyHostToDevice, stream()),
          "cudaMemcpyAsync to the GPU");
  }

  void download(void* destination, const void* source, std::size_t bytes) override {
    if (bytes == 0) return;
    check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDeviceToHost, stream()),
          "cudaMemcpyAsync from the GPU");
  }

  device::Feed prepare_feed(void* destination, std::size_t most_bytes) override {
    return [buffer = std::make_shared<DoubleBuffer>(destination, most_bytes, stream())](
               const void* source, std::size_t bytes) { buffer->feed(source, bytes); };
  }

  PreparedOperation prepare(const device::Operation& operation) override {
    ++preparations_;
    return std::visit([this](const auto& op) { return lower(op); }, operation);
  }

  PreparedOperation record(PreparedOperation work) override {
    return [this, segment = std::make_shared<Segment>(std::move(work))] { run(*segment); };
  }

  Seconds time(const PreparedOperation& operation) override { return time_on(stream(), operation); }

  device::Fence fence() override {
    // A blocking wait does not spin, which leaves the CPU core free for the data loader.
    const std::shared_ptr event =
        record_event(stream(), cudaEventDisableTiming | cudaEventBlockingSync);
    return [event] { check(cudaEventSynchronize(event.get()), "the GPU's queued work"); };
  }

  std::string new_rendezvous() override { return new_nccl_rendezvous(load_nccl(find_library_)); }

  std::unique_ptr<device::GradientReducer> connect(const std::string& rendezvous, int rank,
                                                   int ranks) override {
    return connect_nccl(load_nccl(find_library_), rendezvous, rank, ranks, stream(),
                        options_.deterministic);
  }

 private:
  struct Segment {
    PreparedOperation work;
    std::optional<Recording> recording;
    int preparations = -1;  // count of prepare() calls when this segment last ran
  };

  cudaStream_t stream() const { return stream_.get(); }

  // Runs a segment, as a CUDA graph if possible. The first run is direct, so that the libraries
  // load their code. So is the first after any prepare(), which may have moved the workspace.
  void run(Segment& segment) {
    if (std::exchange(segment.preparations, preparations_) != preparations_) {
      segment.recording.reset();
    } else if (!segment.recording && options_.records_graphs) {
      try_to_record(segment);
    }
    if (segment.recording) {
      segment.recording->replay();
    } else {
      segment.work();
    }
  }

  void try_to_record(Segment& segment) {
    try {
      segment.recording.emplace(stream(), segment.work);
    } catch (const Error& failure) {
      options_.records_graphs = false;
      options_.warn(
          fmt::format("A step could not be recorded as a CUDA graph, so each kernel is launched by "
                      "itself, which is slower: {}",
                      failure.what()));
    }
  }

  PreparedOperation lower(const KernelOperation& op) {
    workspace_.reserve(scratch_bytes(op));
    const Multiply multiply = [this](const kernels::Products& products) {
      blas_.multiply(products);
    };
    return [this, op, multiply] { launch(op, workspace_.data(), stream(), multiply); };
  }

  PreparedOperation lower(const device::FoldedConv& op) {
    return [convolve = lower(op.conv), normalize = lower(KernelOperation(op.norm_in_place()))] {
      convolve();
      normalize();
    };
  }

  PreparedOperation lower(const device::ConvForward& op) { return lower_convolution(op); }
  PreparedOperation lower(const device::ConvBackwardData& op) { return lower_convolution(op); }
  PreparedOperation lower(const device::ConvBackwardWeights& op) { return lower_convolution(op); }

  PreparedOperation lower_convolution(const auto& op) {
    if (op.window.is_pointwise()) return [this, gemm = gemm_of(op)] { blas_.multiply(gemm); };
    return dnn_.prepare(convolution_of(op));
  }

  device::BackendOptions options_;
  FindLibrary find_library_;
  GpuPlanner planner_;
  int preparations_ = 0;
  Stream stream_;
  device::Workspace workspace_{*this};
  Blas blas_;
  Dnn dnn_;
};

}  // namespace

std::unique_ptr<device::Backend> create_backend(const device::BackendOptions& options,
                                                FindLibrary find_library) {
  check(cudaSetDevice(options.gpu_index),
        fmt::format("cudaSetDevice({})", options.gpu_index).c_str());
  return std::make_unique<CudaBackend>(options, find_library);
}

}  // namespace dnv2::backend_cuda
