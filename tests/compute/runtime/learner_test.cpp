#include "compute/runtime/learner.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "compute/backend_cpu/cpu_backend.h"
#include "compute/runtime/predictor.h"
#include "compute/runtime/small_problem.h"
#include "compute/runtime/snapshot.h"
#include "compute/runtime/test_device.h"
#include "support/quality_loss.h"

namespace dnv2::runtime {
namespace {

using device::DataType;
using test::SmallRun;

// Returns the L2 distance between two graphs' trainable weights, divided by the L2 norm of
// `want`'s.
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

LearnerState learning_of(const SmallRun& run) {
  Snapshot snapshot(run.learner);
  snapshot.take();
  return snapshot.unpack();
}

class WholeStep : public testing::TestWithParam<DataType> {
 protected:
  void expect_agreement_with_fp32_cpu(const graph::Graph& graph,
                                      LossSettings loss = LossSettings{}) {
    const StepSettings settings{.loss = loss, .optimizer = {.scaling = {.initial_exponent = 10}}};
    const auto cpu = backend_cpu::create_backend({.threads = 2});
    SmallRun want(*cpu, graph, DataType::kFloat32, settings);
    SmallRun got(*backend, graph, precision, settings);
    // A fraction of about `rounding` of the ReLUs flip, and each flip changes a gradient
    // completely, so the L2 error grows as the square root. gradients_test.cpp compares strictly,
    // without ReLUs.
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

  DataType precision = GetParam();
  std::unique_ptr<device::Backend> backend = test::open_test_device(precision);
  double rounding = test::rounding_of(precision);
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
  expect_agreement_with_fp32_cpu(test::mixed_network(), test::kQualityLoss);
}

TEST_P(WholeStep, ShowsProbabilitiesThoughItsLossTakesLogits) {
  const auto coverage_under = [&](LossSettings loss) {
    SmallRun run(*backend, test::mixed_network(), precision, {.loss = loss});
    run.step(0);
    return run.learner.forward().read_predictions()[1].coverage;
  };
  EXPECT_THAT(coverage_under(test::kQualityLoss),
              testing::Pointwise(testing::FloatNear(1e-6F), coverage_under(LossSettings{})));
}

TEST_P(WholeStep, SeveralPassesEqualOneLargeBatch) {
  graph::Graph graph = test::mixed_network();
  backbones::freeze(graph, {.freeze_bn = true});
  const device::LossScaling scaling{.initial_exponent = 10};
  SmallRun whole(*backend, graph, precision, {.optimizer = {.scaling = scaling}});
  SmallRun parts(*backend, graph, precision,
                 {.optimizer = {.scaling = scaling}, .passes = test::kSmallBatch});
  const double tolerance = 6 * std::sqrt(rounding);
  for (int step = 0; step < 3; ++step) {
    const StepReport want = whole.step(step);
    const StepReport got = parts.step(step);
    EXPECT_EQ(got.state.updates, step + 1);
    EXPECT_NEAR(got.total_cost(), want.total_cost(), tolerance / 10 * want.total_cost());
    EXPECT_NEAR(got.costs[2].bbox, want.costs[2].bbox, tolerance / 10 * want.costs[2].bbox);
  }
  // Compare Adam's moments: its updates are normalised, so weights would hide a mis-scaled
  // gradient.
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
  SmallRun run(*backend, test::mixed_network(), precision,
               {.optimizer = {.scaling = {.initial_exponent = 10}}});
  // Keep the targets of one class in one image, since this small network cannot memorise them all.
  test::MadeUpBatch batch(run.network.graph(), 0);
  std::fill(batch.targets.begin() + run.network.graph().grid().area(), batch.targets.end(),
            device::CellTarget{});
  const float first = run.step(batch).state.task_cost;
  // Decay the learning rate, since an L1 cost oscillates at a constant rate.
  constexpr int kSteps = 100;
  for (int step = 0; step < kSteps; ++step) {
    run.learning_rate = 2e-2F * (kSteps - step) / kSteps;
    run.step(batch);
  }
  EXPECT_LT(run.step(batch).state.task_cost, first / 5);
}

TEST_P(WholeStep, Version2OverfitsOneBatch) {
  const graph::Graph graph = test::pyramid_network();
  StepSettings settings = test::version_2_settings(graph);
  settings.optimizer.scaling.initial_exponent = 10;
  settings.optimizer.update.weight_decay = 0;
  SmallRun run(*backend, graph, precision, settings);
  const float first = run.step(0).costs[0].bbox;
  constexpr int kSteps = 100;
  for (int step = 0; step < kSteps; ++step) {
    run.learning_rate = 2e-2F * (kSteps - step) / kSteps;
    run.step(0);
  }
  EXPECT_LT(run.step(0).costs[0].bbox, first / 3);
}

TEST_P(WholeStep, ASkippedStepChangesNeitherMuonNorTheAverages) {
  const graph::Graph graph = test::pyramid_network();
  SmallRun run(*backend, graph, precision, test::version_2_settings(graph));
  run.step(0);
  const LearnerState before = learning_of(run);
  run.learner.objective().set_class_weights(
      std::vector(test::kSmallClasses, device::ClassWeights{.box = std::nanf("")}));
  EXPECT_FALSE(run.step(1).state.applied);
  const LearnerState after = learning_of(run);
  EXPECT_TRUE(after.weights == before.weights && after.averages == before.averages);
  EXPECT_TRUE(after.first_moments == before.first_moments);
}

TEST_P(WholeStep, BorrowingTheAveragedWeightsChangesNoLaterStep) {
  const graph::Graph graph = test::pyramid_network();
  SmallRun plain(*backend, graph, precision, test::version_2_settings(graph));
  SmallRun lent(*backend, graph, precision, test::version_2_settings(graph));
  for (int step = 0; step < 3; ++step) {
    EXPECT_EQ(lent.step(step).total_cost(), plain.step(step).total_cost());
    const graph::Graph averaged =
        lent.learner.with_averaged_weights([&] { return lent.network.snapshot(); });
    EXPECT_TRUE(averaged == learning_of(plain).model());
    EXPECT_FALSE(averaged == plain.network.snapshot());
  }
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

TEST_P(WholeStep, ReplaysGiveTheBitsOfPlainLaunches) {
  const auto plain_backend = test::open_test_device(
      precision, {.threads = 2, .deterministic = true, .records_graphs = false});
  SmallRun plain(*plain_backend, test::mixed_network(), precision);
  SmallRun replayed(*backend, test::mixed_network(), precision);
  for (int step = 0; step < 5; ++step) {
    EXPECT_EQ(replayed.step(step).total_cost(), plain.step(step).total_cost());
  }
  EXPECT_TRUE(replayed.network.snapshot() == plain.network.snapshot());
}

TEST_P(WholeStep, StepsInFlightGiveTheBitsOfSingleOnes) {
  SmallRun single(*backend, test::mixed_network(), precision);
  SmallRun ahead(*backend, test::mixed_network(), precision);
  std::vector<test::MadeUpBatch> batches;
  std::vector<float> costs(6);
  for (int step = 0; step < std::ssize(costs); ++step) {
    costs[step] = single.step(batches.emplace_back(single.network.graph(), step)).total_cost();
  }

  auto cost = costs.begin();
  for (const test::MadeUpBatch& batch : batches) {
    ahead.learner.start_step(batch.images(), {batch.targets}, ahead.learning_rate);
    if (ahead.learner.steps_in_flight() < Learner::kStepsInFlight) continue;
    EXPECT_EQ(ahead.learner.finish_step().total_cost(), *cost++);
  }
  EXPECT_TRUE(ahead.network.snapshot() == single.network.snapshot());
}

TEST_P(WholeStep, BatchesInFlightGetThePredictionsOfSingleOnes) {
  const Network network(*backend, test::mixed_network(), precision);
  std::vector<test::MadeUpBatch> batches;
  batches.reserve(5);
  for (int seed = 0; seed < 5; ++seed) batches.emplace_back(network.graph(), seed);
  const BatchShape shape{test::kSmallBatch, batches[0].pixels.size()};
  Predictor single(network, shape);
  Predictor ahead(network, shape);

  ahead.start(batches[0].images());
  for (std::size_t i = 0; i < batches.size(); ++i) {
    if (i + 1 < batches.size()) ahead.start(batches[i + 1].images());
    const std::vector<float> boxes = ahead.finish()[1].boxes;
    EXPECT_EQ(boxes, single.predict(batches[i].images())[1].boxes) << "batch " << i;
  }
}

TEST_P(WholeStep, OverflowChangesNothingButTheScaleAndTrainingRecovers) {
  const StepSettings settings{.optimizer = {.scaling = {.initial_exponent = 10, .decrement = 1}}};
  SmallRun run(*backend, test::mixed_network(), precision, settings);
  run.step(0);
  const LearnerState before = learning_of(run);

  // With this class weight the loss stays finite, but its gradient times the loss scale overflows.
  auto huge = SmallRun::kClassWeights;
  huge[0].box = std::numeric_limits<float>::max() / 4;
  run.learner.objective().set_class_weights(huge);
  const device::StepState skipped = run.step(1).state;
  EXPECT_FALSE(skipped.applied);
  EXPECT_TRUE(std::isfinite(skipped.task_cost));
  EXPECT_EQ(skipped.scale_exponent, 9);
  EXPECT_EQ(skipped.updates, 1);
  EXPECT_EQ(skipped.unrecoverable_steps, 0);
  const LearnerState after = learning_of(run);
  EXPECT_TRUE(after.weights == before.weights);
  EXPECT_TRUE(after.first_moments == before.first_moments);
  EXPECT_TRUE(after.second_moments == before.second_moments);

  run.learner.objective().set_class_weights(SmallRun::kClassWeights);
  EXPECT_TRUE(run.step(2).state.applied);
  EXPECT_FALSE(run.network.snapshot() == before.weights);
}

TEST_P(WholeStep, CarriesOnFromASnapshotBitForBit) {
  const StepSettings settings{.optimizer = {.scaling = {.increment = 1, .growth_interval = 3}}};
  SmallRun unbroken(*backend, test::mixed_network(), precision, settings);
  for (int step = 0; step < 2; ++step) unbroken.step(step);

  const LearnerState saved = learning_of(unbroken);
  SmallRun resumed(*backend, saved.weights, precision, settings);
  resumed.learner.optimizer().restore(saved);
  for (int step = 2; step < 5; ++step) {
    EXPECT_EQ(resumed.step(step).state.scale_exponent, unbroken.step(step).state.scale_exponent);
  }
  EXPECT_TRUE(resumed.network.snapshot() == unbroken.network.snapshot());
}

TEST_P(WholeStep, FrozenLayersStayAsTheyWere) {
  const graph::Graph initial = test::mixed_network();
  SmallRun run(*backend, initial, precision, {.optimizer = {.regularizer = {.l1 = 1e-3F}}});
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
  // Predict once before training, to catch a predictor that caches anything from the old weights.
  sharing.predict(batch.images());
  run.step(0);

  const Network reloaded(*backend, run.network.snapshot(), precision);
  EXPECT_EQ(sharing.predict(batch.images())[1].boxes,
            Predictor(reloaded, shape).predict(batch.images())[1].boxes);
}

INSTANTIATE_TEST_SUITE_P(, WholeStep, test::every_precision(), test::name_of_precision);

}  // namespace
}  // namespace dnv2::runtime
