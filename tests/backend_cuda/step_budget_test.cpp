// What a step of the stock network asks of a GPU. docs/performance.md quotes what this prints.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <vector>

#include "backbones/detector.h"
#include "backend_cuda/thread_layout.h"
#include "device/work.h"
#include "kernels/kernels.h"
#include "runtime/dry_run.h"
#include "runtime/learner.h"
#include "runtime/narrow_backend.h"

namespace dnv2::backend_cuda {
namespace {

struct CountingLauncher {
  using Half = float;
  using BFloat16 = float;
  static constexpr int kRowsPerPartial = backend_cuda::kRowsPerPartial;

  int& launches;

  void operator()(kernels::Grid /*grid*/, const auto& /*kernel*/) const { ++launches; }
};

struct StepBudget {
  int launches = 0;
  double bytes = 0;
  double flops = 0;
  std::size_t memory = 0;

  template <typename Op>
  void count_launches(const Op& op) {
    const CountingLauncher launcher{launches};
    if constexpr (requires { kernels::run(launcher, op, nullptr); }) {
      std::vector<std::byte> scratch(kernels::scratch_bytes<CountingLauncher>(op));
      kernels::run(launcher, op, scratch.data());
    } else if constexpr (std::is_same_v<Op, device::ConvBackwardWeights>) {
      launches += op.window.is_pointwise() ? 1 : 2;  // cuDNN's result is widened
    } else {
      ++launches;
    }
  }
};

StepBudget budget_with_amp(int batch_size) {
  const test::NarrowBackend gpu_layout(device::DataType::kFloat16);
  runtime::DryRun dry_run(gpu_layout);
  const backbones::Design model{.num_layers = 18, .use_batch_norm = true};
  runtime::Network network(dry_run, backbones::build_detector(model, {3, {1248, 384}}, 3, 0),
                           device::DataType::kFloat16);
  const auto preparations = std::ssize(dry_run.operations());
  const runtime::Learner learner(network, {batch_size, std::size_t{3} * 1242 * 375 * batch_size},
                                 {});

  StepBudget budget{.memory = dry_run.device_bytes()};
  for (const device::Operation& operation : std::span(dry_run.operations()).subspan(preparations)) {
    std::visit([&](const auto& op) { budget.count_launches(op); }, operation);
    const device::Work work = device::work_of(operation);
    budget.bytes += work.bytes;
    budget.flops += work.flops;
  }
  fmt::print("Batch {}: {} kernels, {:.1f} GB moved, {:.0f} GFLOP, {} MiB of tensors\n", batch_size,
             budget.launches, budget.bytes / 1e9, budget.flops / 1e9, budget.memory >> 20);
  return budget;
}

TEST(StepBudget, OfResNet18StaysSmall) {
  for (const int batch_size : {4, 32}) {
    const StepBudget budget = budget_with_amp(batch_size);
    EXPECT_LT(budget.launches, 350);
    EXPECT_LT(budget.bytes / batch_size, 1.2e9);
    // 173 for the network itself, and 7.5 for padding the image to 8 channels.
    EXPECT_NEAR(budget.flops / batch_size, 180.5e9, 1e9);
  }
}

}  // namespace
}  // namespace dnv2::backend_cuda
