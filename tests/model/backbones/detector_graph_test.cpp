#include "model/backbones/detector_graph.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "model/backbones/builder.h"
#include "model/backbones/pyramid.h"
#include "model/graph/compute.h"
#include "model/io/model_file.h"
#include "support/errors.h"
#include "support/every_backbone.h"
#include "support/test_files.h"

namespace dnv2::backbones {
namespace {

using graph::Graph;
using graph::Layer;
using testing::Each;
using testing::HasSubstr;

Graph three_class_detector(const Design& model, std::uint64_t seed = 1) {
  return build_detector(model, {3, {160, 96}}, 3, seed);
}

const Layer& layer_named(const Graph& graph, std::string_view name) {
  return graph[graph.find(name).value()];
}

struct TaoCount {
  int depth;
  bool batch_norm;
  bool all_projections;
  std::int64_t total;
  std::int64_t trainable;
};

void PrintTo(const TaoCount& count, std::ostream* out) {
  *out << "resnet" << count.depth << (count.batch_norm ? "_bn" : "")
       << (count.all_projections ? "_projections" : "");
}

using ResNetParameters = testing::TestWithParam<TaoCount>;

TEST_P(ResNetParameters, AreAsManyAsInTao) {
  const TaoCount& tao = GetParam();
  const graph::ParameterCount count =
      count_parameters(three_class_detector({.num_layers = tao.depth,
                                             .use_batch_norm = tao.batch_norm,
                                             .all_projections = tao.all_projections}));
  EXPECT_EQ(count.total, tao.total);
  EXPECT_EQ(count.trainable, tao.trainable);
}

INSTANTIATE_TEST_SUITE_P(Tao, ResNetParameters,
                         testing::Values(TaoCount{10, true, false, 4'926'543, 4'920'655},
                                         TaoCount{10, true, true, 4'926'543, 4'920'655},
                                         TaoCount{18, true, false, 11'203'023, 11'193'295},
                                         TaoCount{18, true, true, 11'555'983, 11'544'335},
                                         TaoCount{18, false, false, 11'183'567, 11'183'567},
                                         TaoCount{34, true, false, 21'322'319, 21'305'167},
                                         TaoCount{34, true, true, 22'245'711, 22'222'927},
                                         TaoCount{50, true, false, 23'618'447, 23'565'327},
                                         TaoCount{50, true, true, 38'223'759, 38'148'111},
                                         TaoCount{101, true, false, 42'688'911, 42'583'567},
                                         TaoCount{101, true, true, 75'207'055, 75'044'367}));

struct OtherCount {
  Design design;
  std::int64_t total;
  std::int64_t trainable;
  int stride;
};

void PrintTo(const OtherCount& count, std::ostream* out) { PrintTo(count.design, out); }

using OtherParameters = testing::TestWithParam<OtherCount>;

TEST_P(OtherParameters, AreAsManyAsInTao) {
  Design design = GetParam().design;
  design.use_batch_norm = true;
  const Graph graph = three_class_detector(design);
  EXPECT_EQ(count_parameters(graph).total, GetParam().total);
  EXPECT_EQ(count_parameters(graph).trainable, GetParam().trainable);
  EXPECT_EQ(graph.stride(), GetParam().stride);
}

INSTANTIATE_TEST_SUITE_P(Tao, OtherParameters,
                         testing::Values(OtherCount{{"vgg", 16}, 14'739'279, 14'730'831, 16},
                                         OtherCount{{"vgg", 19}, 20'054'095, 20'043'087, 16},
                                         OtherCount{{"darknet", 19}, 19'847'151, 19'832'751, 32},
                                         OtherCount{{"darknet", 53}, 40'636'015, 40'600'303, 32},
                                         OtherCount{{"mobilenet_v1", 0}, 1'635'535, 1'620'815, 16},
                                         OtherCount{{"mobilenet_v2", 0}, 560'111, 543'983, 16},
                                         OtherCount{{"squeezenet", 0}, 743'119, 743'119, 16},
                                         OtherCount{{"googlenet", 0}, 6'018'047, 6'003'487, 16},
                                         OtherCount{
                                             {"efficientnet_b0", 0}, 4'068'779, 4'026'763, 32}));

using Blocks = testing::TestWithParam<Design>;

TEST_P(Blocks, HoldEveryConvolutionButTheHeadsInOrder) {
  const Backbone& backbone = *find_backbone(GetParam().arch);
  const Graph graph = three_class_detector(GetParam());
  int latest = backbone.first_block;
  for (const Layer& layer : graph.layers()) {
    if (!layer.is<graph::Conv>() || is_in_pyramid(layer)) continue;
    const std::optional<int> block = backbone.block_of(layer.name);
    ASSERT_EQ(block.has_value(), !layer.is_head()) << layer.name;
    EXPECT_THAT(block.value_or(latest) - latest, testing::AnyOf(0, 1)) << layer.name;
    latest = block.value_or(latest);
  }
  EXPECT_EQ(latest, backbone.last_block);
}

INSTANTIATE_TEST_SUITE_P(Backbones, Blocks,
                         testing::ValuesIn(test::every_backbone(/*deepest=*/53)));

using Pyramid = testing::TestWithParam<Design>;

TEST_P(Pyramid, GivesEachHeadATowerAtStride8) {
  Design design = GetParam();
  design.feature_pyramid = true;
  if (design.arch == "darknet") {  // its pools round odd sizes down
    EXPECT_THAT(test::error_of([&] { build_detector(design, {3, {176, 112}}, 3, 0); }),
                testing::HasSubstr("multiples of 32"));
    EXPECT_EQ(build_detector(design, {3, {192, 128}}, 3, 0).grid(), (Size{24, 16}));
    return;
  }
  const Graph graph = build_detector(design, {3, {176, 112}}, 3, 0);
  EXPECT_EQ(graph.grid(), (Size{22, 14}));
  EXPECT_EQ(graph.stride(), 8);
  EXPECT_NE(graph[graph.coverage_head()].inputs, graph[graph.box_head()].inputs);
  EXPECT_EQ(with_input_size(graph, {96, 144}).grid(), (Size{12, 18}));
}

INSTANTIATE_TEST_SUITE_P(Backbones, Pyramid,
                         testing::ValuesIn(test::every_backbone(/*deepest=*/19)));

// YOLO11n takes 0.505 G multiply-adds here, as scripts/bench/yardstick.py counts them.
TEST(SmallestPyramids, CostNoMoreThanYolo11n) {
  for (const char* arch : {"pyramid_small", "mobilenet_v4"}) {
    EXPECT_LE(multiply_adds(build_detector({.arch = arch}, {3, {256, 256}}, 7, 0)), 0.5e9);
  }
}

TEST(EfficientNet, KernelsStartAsTruncatedNormalsButNotInTheHeads) {
  const Graph graph = three_class_detector({.arch = "efficientnet_b0"});
  const std::vector<float>& kernel = layer_named(graph, "top_conv").weights[0].values;
  const double squares = std::inner_product(kernel.begin(), kernel.end(), kernel.begin(), 0.0);
  const double deviation = std::sqrt(2.0 / 1280);
  EXPECT_NEAR(std::sqrt(squares / kernel.size()), deviation, 1e-2 * deviation);
  EXPECT_NEAR(std::ranges::max(kernel), 2 * deviation / 0.8796, 1e-2 * deviation);
  EXPECT_LE(std::ranges::max(graph[graph.box_head()].weights[0].values), std::sqrt(6.0 / 1292));
}

TEST(ResNet, HasTheLayersAndWiringOfTaosModel) {
  const Graph tao =
      model_io::read_model(test::data_path("vectors/keras/resnet18_pruned.hdf5")).graph;
  const Graph ours = three_class_detector({.num_layers = 18, .use_batch_norm = true});
  EXPECT_EQ(ours.name(), tao.name());
  ASSERT_EQ(ours.size(), tao.size());
  for (const Layer& want : tao.layers()) {
    SCOPED_TRACE(want.name);
    const Layer& got = layer_named(ours, want.name);
    graph::LayerKind pruned = got.kind;
    if (auto* conv = std::get_if<graph::Conv>(&pruned)) conv->filters = want.shape.channels;
    EXPECT_EQ(pruned, want.kind);
    ASSERT_EQ(got.inputs.size(), want.inputs.size());
    for (std::size_t i = 0; i < want.inputs.size(); ++i) {
      EXPECT_EQ(ours[got.inputs[i]].name, tao[want.inputs[i]].name);
    }
  }
}

TEST(ResNet, TheDeepestHaveTheirBlocksAndStrideOnTheFirstConvolution) {
  for (const int depth : {152, 200}) {
    const Graph graph = three_class_detector({.num_layers = depth});
    const auto blocks = std::ranges::count_if(
        graph.layers(), [](const Layer& layer) { return layer.name.starts_with("add_"); });
    EXPECT_EQ(3 * blocks + 2, depth);
    EXPECT_EQ(layer_named(graph, "block_3aj_relu").shape, (graph::FeatureShape{1024, {10, 6}, 16}));
    EXPECT_EQ(layer_named(graph, "block_1a_conv_1").shape.size, (Size{40, 24}));
  }
}

TEST(ResNet, PoolingKeepsTheStrideAt16) {
  const Graph graph = three_class_detector({.num_layers = 10, .use_pooling = true});
  EXPECT_EQ(graph.name(), "resnet10_detectnet_v2");
  EXPECT_EQ(layer_named(graph, "max_pooling2d_1").kind,
            graph::LayerKind(graph::Pool{PoolKind::kMax, {3, 2, 1}}));
  EXPECT_EQ(layer_named(graph, "block_1a_relu").shape.size, (Size{40, 24}));
  EXPECT_EQ(graph.grid(), (Size{10, 6}));
}

TEST(ResNet, FreezesOnlyTheConvolutionsOfTheListedBlocks) {
  const Graph graph =
      three_class_detector({.num_layers = 10, .freeze_blocks = {0, 2, 9}, .use_batch_norm = true});
  std::vector<std::string> frozen;
  for (const Layer& layer : graph.layers()) {
    if (!layer.trainable) frozen.push_back(layer.name);
  }
  EXPECT_THAT(frozen, testing::ElementsAre("conv1", "block_2a_conv_1", "block_2a_conv_2",
                                           "block_2a_conv_shortcut"));
  EXPECT_FALSE(std::get<graph::BatchNorm>(layer_named(graph, "bn_conv1").kind).frozen);
}

TEST(Detector, FreezeBnLeavesGammaAndBetaTrainable) {
  const Graph graph =
      three_class_detector({.num_layers = 10, .freeze_bn = true, .use_batch_norm = true});
  std::vector<bool> frozen;
  for (const Layer& layer : graph.layers()) {
    if (auto* norm = std::get_if<graph::BatchNorm>(&layer.kind)) frozen.push_back(norm->frozen);
  }
  EXPECT_EQ(frozen, std::vector<bool>(13, true));
  EXPECT_EQ(count_parameters(graph).trainable, 4'920'655);
}

TEST(Detector, KernelsStartGlorotUniformAndBiasesAtZero) {
  const Graph graph = three_class_detector({.num_layers = 10});
  const std::vector<float>& kernel = layer_named(graph, "block_2a_conv_1").weights[0].values;
  const double limit = std::sqrt(6.0 / (9 * 64 + 9 * 128));
  EXPECT_NEAR(std::ranges::min(kernel), -limit, 1e-3 * limit);
  EXPECT_NEAR(std::ranges::max(kernel), limit, 1e-3 * limit);
  const double squares = std::inner_product(kernel.begin(), kernel.end(), kernel.begin(), 0.0);
  EXPECT_NEAR(std::sqrt(3 * squares / kernel.size()), limit, 1e-2 * limit);
  EXPECT_THAT(graph[graph.coverage_head()].weights[1].values, Each(0));
}

TEST(Detector, WeightsDependOnTheSeedAndTheLayer) {
  const Design model{.num_layers = 10};
  const Graph graph = three_class_detector(model, 7);
  EXPECT_TRUE(graph == three_class_detector(model, 7));
  EXPECT_FALSE(graph == three_class_detector(model, 8));
  EXPECT_NE(layer_named(graph, "block_1a_conv_1").weights,
            layer_named(graph, "block_1a_conv_2").weights);
}

TEST(Detector, ListsTheChoicesForAnUnknownBackbone) {
  EXPECT_THAT(test::error_of<InputError>([] { three_class_detector({.arch = "helnet"}); }),
              testing::AllOf(HasSubstr("\"helnet\""), HasSubstr("resnet")));
  EXPECT_THAT(test::error_of<InputError>([] { three_class_detector({.num_layers = 20}); }),
              HasSubstr("10, 18, 34, 50, 101, 152, 200"));
}

TEST(Builder, LettersBlocksLikeSpreadsheetColumns) {
  EXPECT_EQ(block_prefix(1, 0), "block_1a_");
  EXPECT_EQ(block_prefix(3, 25), "block_3z_");
  EXPECT_EQ(block_prefix(3, 26), "block_3aa_");
}

}  // namespace
}  // namespace dnv2::backbones
