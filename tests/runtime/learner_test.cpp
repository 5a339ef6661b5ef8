#include "runtime/learner.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <limits>

#include "backend_cpu/cpu_backend.h"
#include "devices/devices.h"
#include "runtime/narrow_backend.h"
#include "runtime/predictor.h"
#include "runtime/small_problem.h"
#include "runtime/snapshot.h"

namespace dnv2::runtime {
namespace {

using device::DataType;
using test::SmallRun;

// The distance between two graphs' weights, over the length of the second's.
double relative_distance(const graph::Graph& got, const graph::Graph& want) {
  double difference = 0;
  double length = 0;
  for (graph::LayerId id = 0; id < want.size(); ++id) {
    for (const graph::Weight& weight : want[id].weights) {
      if (weight.is_statistic() || !want[id].trainable) continue;
      const std::vector<float>& other = got[id].find(weight.role)->values;
      for (std::size_t i = 0; i < other.size(); ++i) {
        difference += std::pow(other[i] - weight.values[i], 2);
        length += std::pow(weight.values[i], 2);
      }
    }
  }
  return std::sqrt(difference / length);
}

checkpoint::Learning learning_of(const SmallRun& run) {
  Snapshot snapshot(run.learner);
  snapshot.take();
  return snapshot.unpack();
}

// Runs on the device that DETECTNET_V2_TEST_DEVICE names, or the CPU. A 16-bit type that the device
// lacks is emulated.
class WholeStep : public testing::TestWithParam<DataType> {
 protected:
  void SetUp() override {
    const char* name = std::getenv("DETECTNET_V2_TEST_DEVICE");
    const bool on_gpu = name && std::string_view(name) == "cuda";
    backend = devices::open_backend(on_gpu ? devices::Choice::kCuda : devices::Choice::kCpu,
                                    {.threads = 2, .deterministic = true});
    if (precision != DataType::kFloat32 && precision != backend->narrow_type()) {
      backend = std::make_unique<test::NarrowBackend>(precision);
    }
    // A GPU's fp32 convolutions round their inputs to TF32, which has fp16's ten bits.
    const bool has_ten_bits = on_gpu || precision == DataType::kFloat16;
    rounding = precision == DataType::kBFloat16 ? 0x1p-8 : has_ten_bits ? 0x1p-11 : 0x1p-24;
  }

  void expect_agreement_with_fp32_cpu(const graph::Graph& graph, LossKind loss = LossKind::kTao) {
    const OptimizerSettings settings{.scaling = {.initial_exponent = 10}, .loss = loss};
    const auto cpu = backend_cpu::create_backend({.threads = 2});
    SmallRun want(*cpu, graph, DataType::kFloat32, settings);
    SmallRun got(*backend, graph, precision, settings);
    // Rounding flips that share of the ReLUs, and each flip is a whole error: hence the root.
    const double tolerance = 6 * std::sqrt(rounding);
    for (int step = 0; step < 5; ++step) {
      const float cost = want.step(step).total_cost();
      EXPECT_NEAR(got.step(step).total_cost(), cost, tolerance / 10 * cost) << "step " << step;
      if (step > 0) continue;
      const double distance = relative_distance(got.learner.gradients(), want.learner.gradients());
      RecordProperty("gradient_distance", std::to_string(distance));
      EXPECT_LT(distance, tolerance);
    }
  }

  std::unique_ptr<device::Backend> backend;
  DataType precision = GetParam();
  double rounding = 0;
};

TEST_P(WholeStep, MixedNetworkAgreesWithTheCpuInFp32) {
  expect_agreement_with_fp32_cpu(test::mixed_network());
}

TEST_P(WholeStep, BranchingNetworkAgreesWithTheCpuInFp32) {
  expect_agreement_with_fp32_cpu(test::branching_network());
}

TEST_P(WholeStep, ResNetAgreesWithTheCpuInFp32) {
  expect_agreement_with_fp32_cpu(test::small_resnet({.num_layers = 10, .use_batch_norm = true}));
}

TEST_P(WholeStep, QualityLossAgreesWithTheCpuInFp32) {
  expect_agreement_with_fp32_cpu(test::mixed_network(), LossKind::kQuality);
}

TEST_P(WholeStep, ShowsProbabilitiesThoughItsLossTakesLogits) {
  const auto coverage_under = [&](LossKind loss) {
    SmallRun run(*backend, test::mixed_network(), precision, {.loss = loss});
    run.step(0);
    return run.learner.forward().read_predictions()[1].coverage;
  };
  EXPECT_THAT(coverage_under(LossKind::kQuality),
              testing::Pointwise(testing::FloatNear(1e-6F), coverage_under(LossKind::kTao)));
}

TEST_P(WholeStep, SeveralPassesEqualOneLargeBatch) {
  graph::Graph graph = test::mixed_network();
  backbones::freeze(graph, {.freeze_bn = true});
  const device::LossScaling scaling{.initial_exponent = 10};
  SmallRun whole(*backend, graph, precision, {.scaling = scaling});
  SmallRun parts(*backend, graph, precision, {.scaling = scaling, .passes = test::kSmallBatch});
  const double tolerance = 6 * std::sqrt(rounding);
  for (int step = 0; step < 3; ++step) {
    const StepReport want = whole.step(step);
    const StepReport got = parts.step(step);
    EXPECT_EQ(got.state.updates, step + 1);
    EXPECT_NEAR(got.total_cost(), want.total_cost(), tolerance / 10 * want.total_cost());
    EXPECT_NEAR(got.costs[2].bbox, want.costs[2].bbox, tolerance / 10 * want.costs[2].bbox);
  }
  // Adam would hide a wrong factor in the weights, but not in its moments.
  EXPECT_LT(relative_distance(learning_of(parts).first_moments, learning_of(whole).first_moments),
            tolerance);
}

TEST_P(WholeStep, AFaultInOnePassSkipsThatStepAlone) {
  SmallRun run(*backend, test::mixed_network(), precision, {.passes = test::kSmallBatch});
  test::MadeUpBatch batch(run.network.graph(), 0);
  batch.targets[batch.targets.size() / 2].coverage = std::nanf("");
  const device::StepState skipped = run.step(batch).state;
  EXPECT_FALSE(skipped.applied);
  EXPECT_FALSE(std::isfinite(skipped.task_cost));
  EXPECT_TRUE(run.step(1).state.applied);
}

TEST_P(WholeStep, OverfitsOneBatch) {
  SmallRun run(*backend, test::mixed_network(), precision, {.scaling = {.initial_exponent = 10}});
  // Random boxes in every cell are more than this small network can hold.
  test::MadeUpBatch batch(run.network.graph(), 0);
  std::fill(batch.targets.begin() + run.network.graph().grid().area(), batch.targets.end(),
            device::CellTarget{});
  const float first = run.step(batch).state.task_cost;
  // An L1 cost settles only as the steps shrink.
  constexpr int kSteps = 100;
  for (int step = 0; step < kSteps; ++step) {
    run.learning_rate = 2e-2F * (kSteps - step) / kSteps;
    run.step(batch);
  }
  EXPECT_LT(run.step(batch).state.task_cost, first / 5);
}

TEST_P(WholeStep, RepeatsBitForBit) {
  SmallRun first(*backend, test::mixed_network(), precision);
  SmallRun second(*backend, test::mixed_network(), precision);
  for (int step = 0; step < 3; ++step) {
    first.step(step);
    second.step(step);
  }
  EXPECT_TRUE(first.network.snapshot() == second.network.snapshot());
}

TEST_P(WholeStep, OverflowChangesNothingButTheScaleAndTrainingRecovers) {
  const OptimizerSettings settings{.scaling = {.initial_exponent = 10, .decrement = 1}};
  SmallRun run(*backend, test::mixed_network(), precision, settings);
  run.step(0);
  const checkpoint::Learning before = learning_of(run);

  // The loss stays finite, and its scaled gradient does not.
  auto huge = SmallRun::kClassWeights;
  huge[0].box = std::numeric_limits<float>::max() / 4;
  run.learner.set_class_weights(huge);
  const device::StepState skipped = run.step(1).state;
  EXPECT_FALSE(skipped.applied);
  EXPECT_TRUE(std::isfinite(skipped.task_cost));
  EXPECT_EQ(skipped.scale_exponent, 9);
  EXPECT_EQ(skipped.updates, 1);
  EXPECT_EQ(skipped.hopeless_steps, 0);
  const checkpoint::Learning after = learning_of(run);
  EXPECT_TRUE(after.weights == before.weights);
  EXPECT_TRUE(after.first_moments == before.first_moments);
  EXPECT_TRUE(after.second_moments == before.second_moments);

  run.learner.set_class_weights(SmallRun::kClassWeights);
  EXPECT_TRUE(run.step(2).state.applied);
  EXPECT_FALSE(run.network.snapshot() == before.weights);
}

TEST_P(WholeStep, CarriesOnFromASnapshotBitForBit) {
  const OptimizerSettings settings{.scaling = {.increment = 1, .growth_interval = 3}};
  SmallRun unbroken(*backend, test::mixed_network(), precision, settings);
  for (int step = 0; step < 2; ++step) unbroken.step(step);

  const checkpoint::Learning saved = learning_of(unbroken);
  SmallRun resumed(*backend, saved.weights, precision, settings);
  resumed.learner.restore(saved);
  for (int step = 2; step < 5; ++step) {
    EXPECT_EQ(resumed.step(step).state.scale_exponent, unbroken.step(step).state.scale_exponent);
  }
  EXPECT_TRUE(resumed.network.snapshot() == unbroken.network.snapshot());
}

TEST_P(WholeStep, FrozenLayersStayAsTheyWere) {
  const graph::Graph initial = test::mixed_network();
  SmallRun run(*backend, initial, precision, {.regularizer = {.l1 = 1e-3F}});
  run.step(0);
  const graph::Graph trained = run.network.snapshot();
  const graph::LayerId conv = *initial.find("frozen_conv");
  const graph::LayerId norm = *initial.find("frozen_bn");
  EXPECT_TRUE(trained[conv] == initial[conv]);
  for (const graph::Weight& weight : initial[norm].weights) {
    EXPECT_EQ(*trained[norm].find(weight.role) == weight, weight.is_statistic()) << weight.name();
  }
}

TEST_P(WholeStep, PredictorSeesTheLearnersUpdates) {
  SmallRun run(*backend, test::mixed_network(), precision);
  const test::MadeUpBatch batch(run.network.graph(), 5);
  const BatchShape shape{test::kSmallBatch, batch.pixels.size()};
  Predictor sharing(run.network, shape);
  run.step(0);

  const Network reloaded(*backend, run.network.snapshot(), precision);
  EXPECT_EQ(sharing.predict(batch.images())[1].boxes,
            Predictor(reloaded, shape).predict(batch.images())[1].boxes);
}

INSTANTIATE_TEST_SUITE_P(, WholeStep,
                         testing::Values(DataType::kFloat32, DataType::kFloat16,
                                         DataType::kBFloat16),
                         [](const auto& test) { return std::string(device::name_of(test.param)); });

}  // namespace
}  // namespace dnv2::runtime
