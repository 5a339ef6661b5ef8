// cuDNN can find and build engines for a GPU that is only described, though it cannot run them.
#include <gmock/gmock.h>

#ifndef DNV2_WITH_CUDA

TEST(Engines, AreFound) { GTEST_SKIP() << "built without CUDA"; }

#else

#include <algorithm>
#include <optional>
#include <vector>

#include "compute/backend_cuda/lowering.h"
#include "compute/backend_cuda/module/engines.h"
#include "compute/backend_cuda/planner.h"
#include "compute/runtime/dry_run.h"
#include "compute/runtime/learner.h"
#include "compute/runtime/predictor.h"
#include "model/backbones/detector_graph.h"
#include "model/io/model_file.h"
#include "support/described_gpus.h"
#include "support/errors.h"
#include "support/every_backbone.h"
#include "support/test_files.h"

namespace dnv2::backend_cuda {
namespace {

// Returns the distinct convolutions that the CUDA backend would give to cuDNN.
std::vector<Convolution> distinct_convolutions(const std::vector<device::Operation>& operations) {
  std::vector<Convolution> convolutions;
  for (const device::Operation& operation : operations) {
    const std::optional<Convolution> convolution = dnn_convolution_of(operation);
    if (convolution && std::ranges::count(convolutions, *convolution) == 0) {
      convolutions.push_back(*convolution);
    }
  }
  return convolutions;
}

std::vector<Convolution> record_shipped_networks() {
  const GpuPlanner planner;
  runtime::DryRun recorder(planner);
  const auto record = [&](const graph::Graph& graph) {
    for (const auto type : {device::DataType::kFloat32, device::DataType::kFloat16}) {
      runtime::Network network(recorder, graph, type);
      const runtime::BatchShape batch{4, 1};
      const runtime::Learner learner(network, batch, {});
      const runtime::Predictor predictor(network, batch);
    }
  };
  // The deeper ResNets only repeat ResNet-50's blocks.
  for (backbones::Design design : test::every_backbone(/*deepest=*/53)) {
    design.use_pooling = design.num_layers == 19 || design.num_layers == 10;
    record(backbones::build_detector(design, {3, {1248, 384}}, 3, 0));
  }
  record(model_io::read_model(test::data_path("vectors/keras/resnet18_pruned.hdf5")).graph);
  return distinct_convolutions(recorder.operations());
}

std::vector<Convolution> convolutions_of_resnet18(device::DataType type, int batch_size) {
  const GpuPlanner planner;
  runtime::DryRun recorder(planner);
  const backbones::Design model{.num_layers = 18, .use_batch_norm = true};
  runtime::Network network(recorder, backbones::build_detector(model, {3, {1248, 384}}, 3, 0),
                           type);
  const runtime::Learner learner(network, {batch_size, 1}, {});
  return distinct_convolutions(recorder.operations());
}

DescribedGpu described(const test::GpuModel& gpu) {
  return {gpu.sm_version, test::cudnn_properties_of(gpu)};
}

class Engines : public testing::TestWithParam<test::GpuModel> {
 protected:
  void SetUp() override {
    if (cudnnGetVersion() < 90800) GTEST_SKIP() << "before 9.8, cuDNN needs a real GPU";
    if (GetParam().sm_version < 75 && cudnnGetVersion() >= 91100) {
      GTEST_SKIP() << "cuDNN 9.11 dropped Volta";
    }
  }
};

// Deterministic mode has the strictest rules, so an engine found for it serves any mode.
TEST_P(Engines, AreFoundForEveryConvolutionOfEveryBackbone) {
  static const std::vector<Convolution> convolutions = record_shipped_networks();
  for (const Pass pass : {Pass::kForward, Pass::kBackwardData, Pass::kBackwardWeights}) {
    EXPECT_GE(std::ranges::count(convolutions, pass, &Convolution::pass), 40);
  }
  const DescribedGpu gpu = described(GetParam());
  for (const Convolution& convolution : convolutions) {
    const EngineRules rules{.deterministic = true,
                            .max_workspace_bytes = workspace_cap(convolution)};
    const std::vector<Engine> engines = find_engines(convolution, gpu, rules);
    ASSERT_EQ(engines.size(), 1) << describe(convolution);
    EXPECT_LE(engines.front().workspace_bytes(), rules.max_workspace_bytes);
  }
}

// Neither the workspace limit nor deterministic mode may leave a pass without tensor cores.
TEST_P(Engines, KeepTheirTensorCoresUpToBatch32) {
  const DescribedGpu gpu = described(GetParam());
  for (const auto type : {device::DataType::kFloat32, device::DataType::kFloat16}) {
    // GPUs before sm_80 lack TF32, so they cannot use tensor cores in fp32.
    if (type == device::DataType::kFloat32 && gpu.sm_version < 80) continue;
    for (const int batch_size : {4, 24, 32}) {
      for (const Convolution& convolution : convolutions_of_resnet18(type, batch_size)) {
        const EngineRules rules{.deterministic = true,
                                .max_workspace_bytes = workspace_cap(convolution)};
        EXPECT_TRUE(find_engines(convolution, gpu, rules).front().notes().tensor_cores)
            << describe(convolution);
      }
    }
  }
}

constexpr Convolution kStrided{.window = {3, 2, 1},
                               .input = {4, 24, 78, 64},
                               .kernel = {128, 3, 3, 64},
                               .output = {4, 12, 39, 128},
                               .type = device::DataType::kFloat16};

TEST_P(Engines, OfferAChoiceToTime) {
  EXPECT_EQ(find_engines(kStrided, described(GetParam()), {.max_count = 3}).size(), 3);
}

TEST_P(Engines, AreFoundAgainByTheirNames) {
  const DescribedGpu gpu = described(GetParam());
  const std::vector<Engine> engines = find_engines(kStrided, gpu, {.max_count = 3});
  const std::string name = engines.back().name();
  EXPECT_NE(name, engines.front().name());
  EXPECT_EQ(find_engines(kStrided, gpu, {.name = name}).front().name(), name);
  EXPECT_THROW(find_engines(kStrided, gpu, {.name = "cut sh"}), Error);
}

// Shows that cuDNN really validates the shapes that the other tests give it.
TEST_P(Engines, AreRefusedForAWrongOutputSize) {
  Convolution wrong = kStrided;
  ++wrong.output.width;
  EXPECT_THAT(test::error_of([&] { find_engines(wrong, described(GetParam()), {}); }),
              testing::HasSubstr("for the output of a 3x3 fp16 convolution with stride 2"));
}

INSTANTIATE_TEST_SUITE_P(Gpus, Engines,
                         testing::Values(test::kV100, test::kT4, test::kA100, test::kH100,
                                         test::kRtx5090));

}  // namespace
}  // namespace dnv2::backend_cuda

#endif
