#include "training/preflight/memory_check.h"

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/log.h"
#include "compute/runtime/narrow_backend.h"
#include "compute/runtime/small_problem.h"
#include "spec/load.h"
#include "support/errors.h"
#include "training/setup/cache_memory.h"

namespace dnv2::training {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr std::size_t kPlenty = std::size_t{1} << 50;

class GpuStandIn final : public test::NarrowBackend {
 public:
  GpuStandIn() : NarrowBackend(device::DataType::kFloat16) {}
  bool is_gpu() const override { return true; }
  device::WorkspaceNeed workspace_need(const device::Operation& /*operation*/) const override {
    return {100, 1000};
  }
  std::size_t library_bytes(int ranks) const override { return ranks * kMebibyte; }
  void limit_workspace(std::size_t bytes) override { workspace_limit = bytes; }

  std::size_t workspace_limit = 0;
};

class MemoryCheck : public testing::Test {
 protected:
  std::string refusal(const Memory& free) const {
    return test::error_of<InputError>([&] { check_memory(workload, free); });
  }

  const log::Capture log;
  const spec::Experiment experiment =
      spec::load_builtin_experiment({"training_config.batch_size_per_gpu=64"});
  const TrainingData data{{{"a.png", {1920, 1080}}}, {{"b.png", {1920, 1080}}}};
  const graph::Graph graph = graph::with_input_size(test::mixed_network(), {1920, 1088});
  GpuStandIn gpu;
  Workload workload{experiment, data, graph, gpu, device::DataType::kFloat32};
};

TEST_F(MemoryCheck, NamesTheLargestBatchThatFitsTheGpu) {
  const std::size_t for_23 = *plan_memory(workload, 23).gpu;
  EXPECT_THAT(refusal({kPlenty, for_23}),
              AllOf(HasSubstr("a batch of 64 at 1920x1088 needs"), HasSubstr("of GPU memory"),
                    HasSubstr("batch_size_per_gpu: 23 would fit"), HasSubstr("--use_amp")));
  EXPECT_THAT(refusal({kPlenty, for_23 - 1}), HasSubstr("batch_size_per_gpu: 22 would fit"));
  EXPECT_THAT(refusal({kPlenty, kMebibyte}), HasSubstr("Not even a batch of 1 fits"));
}

TEST_F(MemoryCheck, GivesTheWorkspaceWhatThePlanLeaves) {
  const std::size_t least = *plan_memory(workload, 64).gpu;
  for (const auto& [spare, workspace] : {std::pair{0, 100}, {500, 600}, {5000, 1000}}) {
    check_memory(workload, {kPlenty, least + spare});
    EXPECT_EQ(gpu.workspace_limit, workspace);
  }
}

TEST_F(MemoryCheck, CountsWhatLibrariesTakeForSeveralRanks) {
  const std::size_t alone = *plan_memory(workload, 64).gpu;
  workload.ranks = 3;
  EXPECT_EQ(plan_memory(workload, 64).gpu, alone + 2 * kMebibyte);
}

TEST_F(MemoryCheck, CountsEveryRankOfTheHost) {
  const Memory alone = plan_memory(workload, 64);
  EXPECT_EQ(check_memory(workload, {alone.host + 5, alone.gpu}), 5);
  workload.ranks_on_host = 2;
  const std::size_t halves = plan_memory(workload, 32).host;
  // Two ranks need slightly more host memory than one, since each keeps its own step results.
  EXPECT_NEAR(halves, alone.host, 1024);
  EXPECT_THAT(refusal({halves, alone.gpu}),
              AllOf(HasSubstr("of host memory"), HasSubstr(": 32 would fit")));
}

TEST(CacheBudget, IsHalfOfWhatIsFreeOrWhatIsAskedForIfThatFits) {
  constexpr std::size_t kGibibyte = 1024 * kMebibyte;
  const log::Capture log;
  EXPECT_EQ(cache_budget(std::nullopt, 10 * kGibibyte), 5 * kGibibyte);
  EXPECT_EQ(cache_budget(0.5, 10 * kGibibyte), 512 * kMebibyte);
  EXPECT_EQ(log.text(), "");
  EXPECT_EQ(cache_budget(64, 10 * kGibibyte), 9 * kGibibyte);
  EXPECT_THAT(log.text(), HasSubstr("--cache_gb 64 is more than"));
}

}  // namespace
}  // namespace dnv2::training
