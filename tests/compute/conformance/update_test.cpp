#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "compute/conformance/fixture.h"
#include "support/test_files.h"

namespace dnv2::conformance {
namespace {

using device::DataType;
using device::kChannelGroup;
using device::StepState;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The inputs and outputs of an optimiser step: a Probe, which checks for divergence, and an Update.
struct Training {
  std::vector<device::WeightGroup> groups;
  Values weights;
  Values gradients;
  Values first_moments;
  Values second_moments;
  Values statistics;
  Values staged_statistics;
  int batches = 1;
  float learning_rate = 0.01F;
  AdamSettings adam;
  Regularizer regularizer{.l1 = 0.02F, .l2 = 0.03F};
  device::LossScaling scaling{.increment = 1, .growth_interval = 3, .decrement = 1};
  StepState state{.scale_exponent = 10, .updates = 4, .task_cost = 0.5F};
};

double reference_penalty(const Training& t) {
  double cost = 0;
  for (std::size_t i = 0; i < t.weights.data.size(); ++i) {
    const double weight = t.weights.data[i];
    if (!t.groups[i / kChannelGroup].regularized) continue;
    cost += t.regularizer.l1 * std::abs(weight) + t.regularizer.l2 * weight * weight;
  }
  return cost;
}

Training reference_adam(Training t) {
  const double beta1 = t.adam.beta1;
  const double beta2 = t.adam.beta2;
  const auto count = static_cast<double>(t.state.updates + 1);
  const double rate =
      t.learning_rate * std::sqrt(1 - std::pow(beta2, count)) / (1 - std::pow(beta1, count));
  for (std::size_t i = 0; i < t.weights.data.size(); ++i) {
    const device::WeightGroup group = t.groups[i / kChannelGroup];
    if (!group.trainable) continue;
    double& weight = t.weights.data[i];
    double gradient = t.gradients.data[i] / std::exp2(t.state.scale_exponent) / t.batches;
    if (group.regularized && weight != 0) {
      gradient += std::copysign(t.regularizer.l1, weight) + 2 * t.regularizer.l2 * weight;
    }
    double& first = t.first_moments.data[i];
    double& second = t.second_moments.data[i];
    first = beta1 * first + (1 - beta1) * gradient;
    second = beta2 * second + (1 - beta2) * gradient * gradient;
    weight -= rate * first / (std::sqrt(second) + t.adam.epsilon);
  }
  return t;
}

class Updates : public Fixture {
 protected:
  // Groups 0 to 3 are: trainable and regularised, only trainable, only regularised, and neither.
  Training random_training(int group_count = 7, int statistic_count = 24) {
    const auto draw = [&](int count, double low, double high) {
      return random_values(random(), vector_shape(count), DataType::kFloat32, low, high);
    };
    const int count = group_count * kChannelGroup;
    Training t{.weights = draw(count, -1, 1),
               .gradients = draw(count, -500, 500),
               .first_moments = draw(count, -0.5, 0.5),
               .second_moments = draw(count, 0.01, 0.2),
               .statistics = draw(statistic_count, -1, 1),
               .staged_statistics = draw(statistic_count, -1, 1)};
    t.weights.data[1] = 0;  // the L1 penalty has no derivative at 0
    for (int i = 0; i < group_count; ++i) t.groups.push_back({i % 4 < 2, i % 2 == 0});
    return t;
  }

  // Runs a Probe and an Update. With a 16-bit type, also checks the 16-bit copy of the weights.
  Training step(Training t) {
    StepState* state = array(std::vector{t.state}, Access::kWrite);
    const device::Staged statistics{t.statistics.shape.channels, floats(t.staged_statistics),
                                    floats(t.statistics, Access::kWrite)};
    const device::Probe probe{state, statistics, output_floats(1)};
    run(probe);
    const device::Tensor narrow =
        type() == DataType::kFloat32 ? device::Tensor() : input(t.weights, type(), Access::kWrite);
    const device::Update op{.group_count = static_cast<int>(t.groups.size()),
                            .groups = array(t.groups),
                            .weights = floats(t.weights, Access::kWrite),
                            .gradients = floats(t.gradients),
                            .first_moments = floats(t.first_moments, Access::kWrite),
                            .second_moments = floats(t.second_moments, Access::kWrite),
                            .narrow_weights = narrow.data,
                            .narrow_type = narrow.type,
                            .statistics = statistics,
                            .probe = probe.result,
                            .batches = t.batches,
                            .learning_rate = array(std::vector{t.learning_rate}),
                            .adam = t.adam,
                            .regularizer = t.regularizer,
                            .scaling = t.scaling,
                            .state = state};
    run(op);
    t.weights = read(op.weights);
    t.first_moments = read(op.first_moments);
    t.second_moments = read(op.second_moments);
    if (t.statistics.present()) t.statistics = read(op.statistics.values);
    t.state = read_one(op.state);
    EXPECT_TRUE(!narrow.present() || encode(read(narrow), type()) == encode(t.weights, type()));
    return t;
  }

  StepState expect_applied(const Training& before) {
    const Training got = step(before);
    const Training want = reference_adam(before);
    EXPECT_TRUE(is_close(got.weights, want.weights, DataType::kFloat32, 1e-6));
    EXPECT_TRUE(is_close(got.first_moments, want.first_moments));
    EXPECT_TRUE(is_close(got.second_moments, want.second_moments));
    EXPECT_EQ(got.statistics.data, before.staged_statistics.data);
    const double penalty = reference_penalty(before);
    EXPECT_NEAR(got.state.regularization_cost, penalty, kFloatError * penalty);
    EXPECT_TRUE(got.state.applied);
    EXPECT_EQ(got.state.updates, before.state.updates + 1);
    EXPECT_EQ(got.state.skipped_steps, before.state.skipped_steps);
    EXPECT_EQ(got.state.unrecoverable_steps, 0);
    return got.state;
  }

  StepState expect_skipped(const Training& before) {
    const Training got = step(before);
    EXPECT_TRUE(got.weights.data == before.weights.data);
    EXPECT_TRUE(got.first_moments.data == before.first_moments.data);
    EXPECT_TRUE(got.second_moments.data == before.second_moments.data);
    EXPECT_EQ(got.statistics.data, before.statistics.data);
    EXPECT_FALSE(got.state.applied);
    EXPECT_EQ(got.state.updates, before.state.updates);
    EXPECT_EQ(got.state.skipped_steps, before.state.skipped_steps + 1);
    return got.state;
  }
};

TEST_P(Updates, StepsAdamAndCommits) { expect_applied(random_training()); }

TEST_P(Updates, SumsInSeveralPasses) { expect_applied(random_training(2101, 1000)); }

TEST_P(Updates, MoreStatisticsThanWeights) { expect_applied(random_training(1, 2056)); }

TEST_P(Updates, NothingIsStaged) { expect_applied(random_training(7, 0)); }

TEST_P(Updates, GradientsAreAveragedOverTheRanks) {
  Training t = random_training();
  t.batches = 3;
  expect_applied(t);
}

TEST_P(Updates, FirstAndLateStepsAreCorrectedForBias) {
  Training t = random_training();
  for (const std::int64_t updates : {0LL, 5'000'000'000LL}) {
    t.state.updates = updates;
    expect_applied(t);
  }
}

TEST_P(Updates, FrozenWeightsMayHaveAnyGradient) {
  Training t = random_training();
  t.gradients.data[2 * kChannelGroup] = std::nan("");
  t.gradients.data[3 * kChannelGroup] = kInfinity;
  expect_applied(t);
}

TEST_P(Updates, LargeGradientsAreNoOverflow) {
  Training t = random_training();
  t.state.scale_exponent = 120;
  for (double& gradient : t.gradients.data) gradient = 0x1p127;
  expect_applied(t);
}

TEST_P(Updates, OneOverflowSkipsTheStepAndLowersTheScale) {
  for (const double overflow : {kInfinity, -kInfinity, std::nan("")}) {
    Training t = random_training(1101);
    t.state.good_steps = 2;
    (overflow > 0 ? t.gradients.data.front() : t.gradients.data.back()) = overflow;
    const StepState state = expect_skipped(t);
    EXPECT_EQ(state.scale_exponent, 9);
    EXPECT_EQ(state.good_steps, 0);
    EXPECT_EQ(state.unrecoverable_steps, 0);
  }
}

TEST_P(Updates, ScaleGrowsAfterEachRunOfGoodSteps) {
  Training t = random_training();
  for (const double exponent : {10, 10, 11, 11, 11, 12}) {
    t.state = expect_applied(t);
    EXPECT_EQ(t.state.scale_exponent, exponent);
  }
}

TEST_P(Updates, OverflowAtTheLowestScaleIsHopeless) {
  Training t = random_training();
  t.state.scale_exponent = 0.5;
  t.gradients.data[0] = kInfinity;
  for (const int unrecoverable_steps : {0, 1, 2}) {
    t.state = expect_skipped(t);
    EXPECT_EQ(t.state.scale_exponent, 0);
    EXPECT_EQ(t.state.unrecoverable_steps, unrecoverable_steps);
  }
  t.gradients.data[0] = 1;
  expect_applied(t);
}

TEST_P(Updates, ForwardPassThatIsNotFiniteIsHopeless) {
  std::vector<Training> cases(2, random_training());
  cases[0].state.task_cost = std::nanf("");
  cases[1].staged_statistics.data.back() = kInfinity;
  for (const Training& t : cases) EXPECT_EQ(expect_skipped(t).unrecoverable_steps, 1);
}

Values one_group_of(const nlohmann::json& list, double scale = 1) {
  Values values(vector_shape(kChannelGroup));
  for (std::size_t i = 0; i < list.size(); ++i) {
    values.data[i] = round_to(DataType::kFloat32, scale * list[i].get<double>());
  }
  return values;
}

TEST_P(Updates, MatchesTao) {
  // The settings from each test case's training_config.
  const std::map<std::string, Training> settings{
      {"adam", {.regularizer = {}, .scaling = {}}},
      {"adam_l1", {.regularizer = {.l1 = 3e-3F}, .scaling = {}}},
      {"adam_l2_large_epsilon",
       {.adam = {1e-3F, 0.8F, 0.99F}, .regularizer = {.l2 = 1e-2F}, .scaling = {}}},
      {"cost_scaling_overflow", {.regularizer = {}, .scaling = {20, 0.005, 1, 1}}}};
  const nlohmann::json vectors = test::read_json(test::data_path("vectors/loss.json"));
  ASSERT_EQ(vectors["optimizer_cases"].size(), settings.size());

  for (const auto& test : vectors["optimizer_cases"]) {
    SCOPED_TRACE(test["name"].get<std::string>());
    Training t = settings.at(test["name"]);
    t.groups = {{true, true}};
    t.weights = one_group_of(test["initial_weights"]);
    t.first_moments = t.second_moments = Values(t.weights.shape);
    t.learning_rate = test["learning_rate"];
    t.state = {.scale_exponent = t.scaling.initial_exponent};
    for (const auto& want : test["steps"]) {
      t.gradients = one_group_of(want["task_gradient"], std::exp2(t.state.scale_exponent));
      // After an overflow, TAO's momentum moves the weights and ours does not.
      if (std::isinf(t.gradients.data[0])) {
        t.state = expect_skipped(t);
      } else if (t.state.skipped_steps > 0) {
        t.state = expect_applied(t);
      } else {
        t = step(t);
        EXPECT_TRUE(
            is_close(t.weights, one_group_of(want["weights_after"]), DataType::kFloat32, 1e-7));
        EXPECT_NEAR(t.state.regularization_cost, want["regularization_cost_before"], 1e-7);
      }
      EXPECT_NEAR(t.state.scale_exponent, want.value("exponent_after", 0.0), 1e-5);
    }
  }
}

DNV2_RUN_ON_EVERY_SUBJECT(Updates);

}  // namespace
}  // namespace dnv2::conformance
