// Limits the GPU work in one step of the default network.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>
#include <variant>

#include "compute/backend_cuda/planner.h"
#include "compute/kernels/channel_sums.h"
#include "compute/runtime/dry_run.h"
#include "compute/runtime/learner.h"
#include "model/backbones/detector_graph.h"

namespace dnv2::backend_cuda {
namespace {

// A dry run of a training step of ResNet-18 at 1248x384 with --use_amp.
struct StockStep {
  explicit StockStep(int batch_size)
      : network(dry_run,
                backbones::build_detector({.num_layers = 18, .use_batch_norm = true},
                                          {3, {1248, 384}}, 3, 0),
                device::DataType::kFloat16),
        learner(network, {batch_size, std::size_t{3} * 1242 * 375 * batch_size}, {}) {}

  GpuPlanner planner;
  runtime::DryRun dry_run{planner};
  runtime::Network network;
  runtime::Learner learner;
};

TEST(StepBudget, OfResNet18StaysSmall) {
  for (const auto& [batch_size, most_bytes] : {std::pair{4, 4.4e9}, {32, 30.5e9}}) {
    const StockStep step(batch_size);
    const device::Work work = step.learner.work_of_step();
    fmt::print("Batch {}: {} launches, {:.2f} GB moved, {:.0f} GFLOP, {} MiB of tensors\n",
               batch_size, work.launches, work.bytes / 1e9, work.flops / 1e9,
               step.dry_run.device_bytes() >> 20);
    EXPECT_LE(work.launches, 230);
    EXPECT_LE(work.bytes, most_bytes);
    // Per image: 173 GFLOP for the network itself, and 7.5 for padding the image to 8 channels.
    EXPECT_NEAR(work.flops / batch_size, 180.5e9, 1e9);
  }
}

TEST(StepBudget, GivesEachNormABlockForEveryMultiprocessorOfAnH100) {
  for (const int batch_size : {4, 32}) {
    const StockStep step(batch_size);
    int reductions = 0;
    for (const device::Operation& operation : step.dry_run.operations()) {
      device::Shape shape;
      if (const auto* op = std::get_if<device::NormStatistics>(&operation)) shape = op->input.shape;
      if (const auto* op = std::get_if<device::NormBackward>(&operation))
        shape = op->main.input.shape;
      if (shape.elements() == 0) continue;
      const kernels::BlockLayout layout(shape);
      EXPECT_GE(layout.runs() * layout.tiles, 132) << shape.channels << " channels";
      ++reductions;
    }
    EXPECT_GT(reductions, 21);
  }
}

TEST(StepBudget, MuonsLaunchesDependOnTheShapesAndNotOnTheLayers) {
  for (const char* arch : {"pyramid_small", "pyramid_large", "mobilenet_v4"}) {
    const GpuPlanner planner;
    runtime::DryRun dry_run(planner);
    runtime::Network network(dry_run,
                             backbones::build_detector({.arch = arch}, {3, {640, 384}}, 3, 0),
                             device::DataType::kFloat16);
    const runtime::Learner learner(network, {16},
                                   {.optimizer = {.update = {.muon_momentum = 0.95F}}});
    std::set<int> sides;
    std::set<std::pair<int, int>> shapes;
    int launches = 0;
    for (const device::Operation& operation : dry_run.operations()) {
      const auto* op = std::get_if<device::Orthogonalize>(&operation);
      if (!op) continue;
      launches += planner.work_of(operation).launches;
      for (const device::MatrixRun& run : op->runs) {
        sides.insert(run.shorter_side());
        shapes.emplace(run.rows, run.columns);
      }
    }
    fmt::print("{}: {} launches for Muon, of {}\n", arch, launches,
               learner.work_of_step().launches);
    // Each shape needs a product at the start and at the end, and each side 25 launches between.
    EXPECT_EQ(launches, 2 * shapes.size() + 25 * sides.size());
    EXPECT_THAT(sides.size(), testing::AllOf(testing::Ge(3), testing::Le(5)));
  }
}

TEST(StepBudget, TheAssignmentsMemoryIsLinearInTheObjects) {
  const auto bytes_for = [](int objects) {
    return GpuPlanner()
        .workspace_need(device::Assign{.logits = {nullptr, {16, 48, 80, 8}}, .room = {objects}})
        .least;
  };
  EXPECT_EQ(bytes_for(2000) - bytes_for(1000), bytes_for(1000) - bytes_for(0));
  EXPECT_LT(bytes_for(1000), 6'000'000);
}

}  // namespace
}  // namespace dnv2::backend_cuda
