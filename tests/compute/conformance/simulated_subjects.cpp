// Runs the CUDA backend's threads one after another on the host, under ASan and UBSan, in both
// ascending and descending order. A kernel whose threads depend on each other fails in one.
#include <cstring>
#include <memory>
#include <new>
#include <variant>

#include "base/error.h"
#include "compute/backend_cuda/thread_layout.h"
#include "compute/conformance/fixture.h"
#include "compute/kernels/bfloat16.h"
#include "compute/kernels/kernels.h"

namespace dnv2::conformance {
namespace {

using device::DataType;

struct SequentialLauncher : backend_cuda::GpuLauncherTraits {
  using Half = _Float16;
  using BFloat16 = kernels::BFloat16;

  bool reversed = false;

  template <typename Kernel>
  void operator()(kernels::Grid grid, const Kernel& kernel) const {
    in_order(backend_cuda::block_count(grid) * kernels::kThreadsPerBlock,
             [&](int thread) { backend_cuda::run_thread(grid, kernel, thread); });
  }

  template <typename Kernel>
  void operator()(kernels::Blocks blocks, const Kernel& kernel) const {
    in_order(blocks.count, [&](int block) {
      typename Kernel::Shared shared;
      std::memset(&shared, 0xff, sizeof shared);
      in_order(kernels::kThreadsPerBlock,
               [&](int thread) { kernel.gather(block, thread, shared); });
      in_order(kernels::kThreadsPerBlock,
               [&](int thread) { kernel.combine(block, thread, shared); });
    });
  }

  static void multiply(const kernels::Products& products) {
    const auto& [count, rows, columns, depth, a, b, result, factor, keep] = products;
    const auto element = [](kernels::Products::Operand of, int matrix, int y, int x, int height,
                            int width) -> double {
      return of.data[matrix * height * width + (of.transposed ? x * height + y : y * width + x)];
    };
    for (int i = 0; i < count * rows * columns; ++i) {
      const int matrix = i / columns / rows;
      double sum = 0;
      for (int k = 0; k < depth; ++k) {
        sum += element(a, matrix, i / columns % rows, k, rows, depth) *
               element(b, matrix, k, i % columns, depth, columns);
      }
      result[i] = static_cast<float>(factor * sum + (keep == 0 ? 0 : keep * result[i]));
    }
  }

  void in_order(int count, const auto& action) const {
    for (int i = 0; i < count; ++i) action(reversed ? count - 1 - i : i);
  }
};

// Allocates exactly `bytes`, so that ASan catches an access to the first byte beyond them.
device::Buffer filled_memory(std::size_t bytes, int fill) {
  static constexpr std::align_val_t kAlignment{256};
  void* data = operator new(bytes, kAlignment);
  std::memset(data, fill, bytes);
  return {data, bytes, [](void* memory) { operator delete(memory, kAlignment); }};
}

class SimulatedGpu final : public device::Backend {
 public:
  explicit SimulatedGpu(bool reversed) : launcher_{.reversed = reversed} {}

  std::string description() const override { return "a simulated GPU"; }
  DataType narrow_type() const override { return DataType::kFloat16; }
  int image_channels(int /*channels*/) const override { return device::kChannelGroup; }

  device::Buffer allocate(std::size_t bytes) override { return filled_memory(bytes, 0); }
  device::Buffer allocate_host(std::size_t bytes) override { return allocate(bytes); }

  void upload(void* destination, const void* source, std::size_t bytes) override {
    std::memcpy(destination, source, bytes);
  }
  void download(void* destination, const void* source, std::size_t bytes) override {
    std::memcpy(destination, source, bytes);
  }

  device::PreparedOperation prepare(const device::Operation& operation) override {
    return [this, operation] { std::visit([this](const auto& op) { run(op); }, operation); };
  }

  device::Fence fence() override {
    return [] {};
  }

 private:
  template <typename Op>
  void run(const Op& op) const {
    if constexpr (requires { kernels::run(launcher_, op, nullptr); }) {
      const device::Buffer scratch =
          filled_memory(kernels::scratch_bytes<SequentialLauncher>(op), 0xff);
      kernels::run(launcher_, op, scratch.data());
    } else {
      throw Error("a simulated GPU has no convolutions");
    }
  }

  SequentialLauncher launcher_;
};

}  // namespace

std::vector<Subject> subjects() {
  std::vector<Subject> all;
  for (const DataType type : {DataType::kFloat32, DataType::kFloat16, DataType::kBFloat16}) {
    all.push_back({"ascending", type, [] { return std::make_unique<SimulatedGpu>(false); }});
    // Without our guard bytes, ASan's red zones touch each array, and catch stray reads too.
    all.push_back({.name = "descending",
                   .type = type,
                   .open = [] { return std::make_unique<SimulatedGpu>(true); },
                   .guard_bytes = 0});
  }
  return all;
}

}  // namespace dnv2::conformance
