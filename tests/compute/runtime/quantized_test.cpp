#include <gtest/gtest.h>

#include <limits>

#include "compute/backend_cpu/cpu_backend.h"
#include "compute/runtime/narrow_backend.h"
#include "compute/runtime/small_problem.h"
#include "model/graph/quantize.h"

namespace dnv2::runtime {
namespace {

TEST(QuantizedLearner, OnlyAFiniteStepCommitsItsRanges) {
  const auto backend = backend_cpu::create_backend({});
  const graph::Graph graph = for_quantized_training(test::mixed_network());
  test::SmallRun steady(*backend, graph, device::DataType::kFloat32);
  test::SmallRun upset(*backend, graph, device::DataType::kFloat32);
  test::MadeUpBatch poisoned(graph, 9);
  poisoned.targets[0].coverage = std::numeric_limits<float>::quiet_NaN();

  for (const int seed : {0, 1}) {
    EXPECT_FALSE(upset.step(poisoned).state.applied);
    EXPECT_EQ(ranges_of(upset.network.snapshot()), ranges_of(steady.network.snapshot()));
    steady.step(seed);
    upset.step(seed);
  }
  EXPECT_NE(ranges_of(steady.network.snapshot()), ranges_of(graph));
  EXPECT_TRUE(upset.network.snapshot() == steady.network.snapshot());
}

TEST(QuantizedLearner, MixedPrecisionInTheGpusLayoutFollowsFp32) {
  const graph::Graph graph = for_quantized_training(test::mixed_network());
  const auto backend = backend_cpu::create_backend({});
  test::SmallRun wide(*backend, graph, device::DataType::kFloat32);
  const float cost = wide.step(0).total_cost();
  const graph::Ranges ranges = ranges_of(wide.network.snapshot());

  for (const auto type : {device::DataType::kFloat16, device::DataType::kBFloat16}) {
    test::NarrowBackend narrow_backend(type);
    test::SmallRun narrow(narrow_backend, graph, type);
    EXPECT_NEAR(narrow.step(0).total_cost(), cost, 0.02 * cost);
    for (const auto& [layer, range] : ranges_of(narrow.network.snapshot())) {
      EXPECT_NEAR(range, ranges.at(layer), 0.05 * range) << layer;
    }
  }
}

}  // namespace
}  // namespace dnv2::runtime
