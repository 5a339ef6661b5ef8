// Compares each weight gradient of a whole training step with the CPU backend's in fp32.
//
// A rounding error can flip a ReLU, a max pool's choice or the sign in an L1 cost, which changes a
// gradient completely. These networks and targets avoid such non-smooth points, so the error stays
// close to the rounding error itself.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "compute/backend_cpu/cpu_backend.h"
#include "compute/runtime/small_problem.h"
#include "compute/runtime/test_device.h"

namespace dnv2::runtime {
namespace {

// Maps "layer/weight" names to their gradients.
using Gradients = std::map<std::string, std::vector<float>>;

graph::Graph without_corners(graph::Graph graph) {
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    graph::LayerKind& kind = graph[id].kind;
    if (auto* layer = std::get_if<graph::Activate>(&kind)) layer->activation = Activation::kSwish;
    if (auto* pool = std::get_if<graph::Pool>(&kind)) pool->kind = PoolKind::kAverage;
  }
  return graph;
}

Gradients gradients_on(device::Backend& backend, const graph::Graph& graph,
                       device::DataType precision) {
  test::SmallRun run(backend, graph, precision,
                     {.optimizer = {.scaling = {.initial_exponent = 10}}});
  test::MadeUpBatch batch(graph, 0);
  for (device::CellTarget& target : batch.targets) {
    // Put the target edges far from any prediction, so that rounding cannot flip the L1 cost's
    // sign.
    for (float& edge : target.box) edge = edge > 0.75F ? 100 : -100;
  }
  // With a learning rate of 0, a GPU's second step repeats its first, but as a CUDA graph replay.
  run.learning_rate = 0;
  for (int step = 0; step < (backend.is_gpu() ? 2 : 1); ++step) {
    EXPECT_TRUE(run.step(batch).state.applied);
  }

  Gradients gradients;
  const graph::Graph found = run.learner.gradients();
  for (const graph::Layer& layer : found.layers()) {
    for (const graph::Weight& weight : layer.weights) {
      if (weight.is_statistic() || !layer.trainable) continue;
      gradients[fmt::format("{}/{}", layer.name, weight.name())] = weight.values;
    }
  }
  return gradients;
}

double length_of(const std::vector<float>& values) {
  double squares = 0;
  for (const float value : values) squares += std::pow(value, 2);
  return std::sqrt(squares);
}

// Returns the name and relative L2 error of each gradient whose error exceeds the tolerance.
std::map<std::string, double> errors_above(double tolerance, const Gradients& got,
                                           const Gradients& want) {
  std::map<std::string, double> errors;
  for (const auto& [name, values] : want) {
    std::vector<float> difference = got.at(name);
    for (std::size_t i = 0; i < values.size(); ++i) difference[i] -= values[i];
    const double error = length_of(difference);
    if (!(error <= tolerance * length_of(values))) errors[name] = error / length_of(values);
  }
  return errors;
}

class WholeStepGradients : public testing::TestWithParam<device::DataType> {
 protected:
  void compute(const graph::Graph& network,
               const device::BackendOptions& options = {.threads = 2, .deterministic = true}) {
    const graph::Graph graph = without_corners(network);
    // The reference uses a different thread count, and so sums in a different order. Otherwise a
    // test on the CPU would compare two identical computations.
    want = gradients_on(*backend_cpu::create_backend({.threads = 1}), graph,
                        device::DataType::kFloat32);
    got = gradients_on(*test::open_test_device(GetParam(), options), graph, GetParam());
  }

  // The tolerance is 16 rounding errors, within bounds. fp32 needs more, for its long sums and
  // Winograd transforms. bf16 gets less, or a gradient that is 5% off would pass.
  double tolerance = std::clamp(16 * test::rounding_of(GetParam()), 1e-4, 0.035);
  Gradients want;
  Gradients got;
};

TEST_P(WholeStepGradients, OfAMixedNetwork) {
  compute(test::mixed_network());
  EXPECT_THAT(errors_above(tolerance, got, want), testing::IsEmpty());
}

TEST_P(WholeStepGradients, OfABranchingNetwork) {
  compute(test::branching_network());
  EXPECT_THAT(errors_above(tolerance, got, want), testing::IsEmpty());
}

TEST_P(WholeStepGradients, OfAPyramid) {
  compute(test::pyramid_network());
  EXPECT_THAT(errors_above(tolerance, got, want), testing::IsEmpty());
}

TEST_P(WholeStepGradients, OfAResNet) {
  compute(test::small_resnet({.num_layers = 10, .use_batch_norm = true}));
  EXPECT_THAT(errors_above(tolerance, got, want), testing::IsEmpty());
}

TEST_P(WholeStepGradients, ShowFivePercentOfErrorInAnyOneTensor) {
  compute(test::mixed_network());
  ASSERT_GT(got.size(), 10);
  for (const auto& [name, values] : got) {
    // Skip a zero gradient, such as that of a bias before a batch norm: scaling cannot change it.
    if (length_of(values) == 0) continue;
    for (const float factor : {0.95F, 1.05F}) {
      Gradients planted = got;
      for (float& value : planted[name]) value *= factor;
      EXPECT_THAT(errors_above(tolerance, planted, want), testing::ElementsAre(testing::Key(name)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, WholeStepGradients, test::every_precision(), test::name_of_precision);

// A GPU's tuner picks different cuDNN engines for full-size inputs, so those need their own test.
using FullSizeGradients = WholeStepGradients;

TEST_P(FullSizeGradients, OfResNet18WithTunedEngines) {
  if (!test::tests_on_gpu()) GTEST_SKIP() << "only a GPU tunes; scripts/gpu_check.sh runs this";
  const backbones::Design model{.num_layers = 18, .use_batch_norm = true};
  compute(test::with_random_weights(
              backbones::build_detector(model, {3, {1248, 384}}, test::kSmallClasses, 1)),
          {.deterministic = false});
  // The tolerance is doubled, since ResNet-18 is about twice as deep as the small test networks.
  EXPECT_THAT(errors_above(2 * tolerance, got, want), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, FullSizeGradients,
                         testing::Values(device::DataType::kFloat32, device::DataType::kFloat16),
                         test::name_of_precision);

}  // namespace
}  // namespace dnv2::runtime
