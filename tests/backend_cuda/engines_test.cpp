// cuDNN can find and build engines for a GPU that is only described, though it cannot run them.
#include <gmock/gmock.h>

#ifndef DNV2_WITH_CUDA

TEST(Engines, AreFound) { GTEST_SKIP() << "built without CUDA"; }

#else

#include <algorithm>
#include <ostream>
#include <variant>
#include <vector>

#include "backbones/detector.h"
#include "backend_cuda/lowering.h"
#include "backend_cuda/module/engines.h"
#include "model_io/model_file.h"
#include "runtime/dry_run.h"
#include "runtime/learner.h"
#include "runtime/narrow_backend.h"
#include "runtime/predictor.h"
#include "support/errors.h"
#include "support/every_backbone.h"
#include "support/test_files.h"

namespace dnv2::backend_cuda {
namespace {

// Those that the CUDA backend would give to cuDNN.
std::vector<Convolution> distinct_convolutions(const std::vector<device::Operation>& operations) {
  std::vector<Convolution> convolutions;
  const auto note = [&](const auto& op) {
    if constexpr (requires { convolution_of(op); }) {
      const Convolution convolution = convolution_of(op).convolution;
      if (op.window.is_pointwise() || std::ranges::count(convolutions, convolution) > 0) return;
      convolutions.push_back(convolution);
    }
  };
  for (const device::Operation& operation : operations) {
    const auto* folded = std::get_if<device::FoldedConv>(&operation);
    std::visit(note, folded ? folded->conv : operation);
  }
  return convolutions;
}

std::vector<Convolution> record_shipped_networks() {
  const test::NarrowBackend gpu_layout(device::DataType::kFloat16);
  runtime::DryRun recorder(gpu_layout);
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

struct Gpu {
  const char* name;
  int sm_version;
  int multiprocessors;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int shared_kib_per_block;
  int l2_mib;
};

void PrintTo(const Gpu& gpu, std::ostream* out) { *out << "sm_" << gpu.sm_version; }

// In the form that cuDNN serialises a real GPU's properties to.
DescribedGpu described(const Gpu& gpu) {
  const nlohmann::json properties{{"deviceName", gpu.name},
                                  {"deviceVer", gpu.sm_version * 10},
                                  {"multiProcessorCount", gpu.multiprocessors},
                                  {"maxThreadsPerSM", gpu.threads_per_multiprocessor},
                                  {"maxCtasPerSM", gpu.blocks_per_multiprocessor},
                                  {"maxSharedMemoryPerBlock", 48 << 10},
                                  {"maxSharedMemoryPerBlockOptin", gpu.shared_kib_per_block << 10},
                                  {"reservedSharedMemoryPerBlock", gpu.sm_version < 80 ? 0 : 1024},
                                  {"l2CacheSize", gpu.l2_mib << 20},
                                  {"warpSize", 32},
                                  {"maxThreadsPerBlock", 1024},
                                  {"maxBlockSize", {1024, 1024, 64}},
                                  {"maxGridSize", {2147483647, 65535, 65535}},
                                  {"regsPerBlock", 65536},
                                  {"maxRegistersPerSM", 65536},
                                  {"supportCoopLaunch", 1},
                                  {"totalGlobalMem", 16LL << 30},
                                  {"smClockRateKHz", 1'500'000},
                                  {"memClockRateKHz", 2'500'000},
                                  {"cudaDeviceId", 0},
                                  {"pciDeviceId", 0},
                                  {"isTccDriver", 0},
                                  {"driverVer", 13000}};
  return {gpu.sm_version, properties.dump()};
}

class Engines : public testing::TestWithParam<Gpu> {
 protected:
  void SetUp() override {
    if (cudnnGetVersion() < 90800) GTEST_SKIP() << "before 9.8, cuDNN needs a real GPU";
    if (GetParam().sm_version < 75 && cudnnGetVersion() >= 91100) {
      GTEST_SKIP() << "cuDNN 9.11 dropped Volta";
    }
  }
};

// An engine that keeps the deterministic rules keeps the others too.
TEST_P(Engines, AreFoundForEveryConvolutionOfEveryBackbone) {
  static const std::vector<Convolution> convolutions = record_shipped_networks();
  for (const Pass pass : {Pass::kForward, Pass::kBackwardData, Pass::kBackwardWeights}) {
    EXPECT_GE(std::ranges::count(convolutions, pass, &Convolution::pass), 40);
  }
  const DescribedGpu gpu = described(GetParam());
  const EngineRules rules{.deterministic = true};
  for (const Convolution& convolution : convolutions) {
    const std::vector<Engine> engines = find_engines(convolution, gpu, rules);
    ASSERT_EQ(engines.size(), 1) << describe(convolution);
    EXPECT_LE(engines.front().workspace_bytes(), rules.max_workspace_bytes);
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

// So cuDNN does look at the shapes that the tests above give it.
TEST_P(Engines, AreRefusedForAWrongOutputSize) {
  Convolution wrong = kStrided;
  ++wrong.output.width;
  EXPECT_THAT(test::error_of([&] { find_engines(wrong, described(GetParam()), {}); }),
              testing::HasSubstr("for the output of a 3x3 fp16 convolution with stride 2"));
}

INSTANTIATE_TEST_SUITE_P(Gpus, Engines,
                         testing::Values(Gpu{"V100", 70, 80, 2048, 32, 96, 6},
                                         Gpu{"T4", 75, 40, 1024, 16, 64, 4},
                                         Gpu{"A100", 80, 108, 2048, 32, 163, 40},
                                         Gpu{"H100", 90, 132, 2048, 32, 227, 50},
                                         Gpu{"RTX 5090", 120, 170, 1536, 24, 99, 96}));

}  // namespace
}  // namespace dnv2::backend_cuda

#endif
