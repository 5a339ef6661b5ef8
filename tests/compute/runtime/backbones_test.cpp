#include <gmock/gmock.h>

#include <cmath>

#include "compute/runtime/small_problem.h"
#include "compute/runtime/test_device.h"
#include "support/every_backbone.h"

namespace dnv2::runtime {
namespace {

using EveryBackbone = testing::TestWithParam<backbones::Design>;

void expect_to_overfit(device::Backend& backend, const graph::Graph& graph,
                       device::DataType precision) {
  test::SmallRun run(backend, graph, precision,
                     {.optimizer = {.scaling = {.initial_exponent = 15, .decrement = 1}}});
  test::MadeUpBatch batch(graph, 0);
  for (device::CellTarget& target : batch.targets) target.coverage = std::ceil(target.coverage);

  constexpr int kMostSteps = 600;
  const float goal = run.step(batch).total_cost() / 5;
  int steps = 1;
  while (steps < kMostSteps && !(run.step(batch).total_cost() < goal)) ++steps;
  EXPECT_LT(steps, kMostSteps) << name_of(precision);
}

// Each backbone is built with its full number of channels.
TEST_P(EveryBackbone, OverfitsOneBatch) {
  const auto backend =
      test::open_test_device(device::DataType::kFloat32, {.threads = 1, .deterministic = true});
  const graph::Graph graph =
      backbones::build_detector(GetParam(), {3, {64, 32}}, test::kSmallClasses, 1);
  expect_to_overfit(*backend, graph, device::DataType::kFloat32);
  if (backend->is_gpu()) expect_to_overfit(*backend, graph, backend->narrow_type());
}

INSTANTIATE_TEST_SUITE_P(Backbones, EveryBackbone,
                         testing::ValuesIn(test::every_backbone(/*deepest=*/53)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace dnv2::runtime
