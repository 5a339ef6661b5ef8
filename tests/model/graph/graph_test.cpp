#include "model/graph/graph.h"

#include <gmock/gmock.h>

#include "support/errors.h"

namespace dnv2::graph {
namespace {

using test::error_of;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

Graph with_input(Size size) {
  Graph graph("small");
  graph.add("input", Input{{3, size}});
  return graph;
}

Graph small_detector(Size size) {
  Graph graph = with_input(size);
  const LayerId conv = graph.add("conv", Conv{.filters = 5, .window = {3, 2, 1}}, {0});
  const LayerId norm = graph.add("norm", BatchNorm{.frozen = true}, {conv});
  const LayerId pool = graph.add("pool", Pool{PoolKind::kAverage, {2, 2, 0}}, {norm});
  graph.add(std::string(kBoxHead), Conv{.filters = 8}, {pool});
  graph.add(std::string(kCoverageHead), Conv{.filters = 2, .has_bias = false}, {pool});
  return graph;
}

TEST(Graph, WorksOutShapes) {
  const Graph graph = small_detector({17, 12});
  EXPECT_EQ(graph.input_shape(), (FeatureShape{3, {17, 12}}));
  EXPECT_EQ(graph[*graph.find("norm")].shape, (FeatureShape{5, {9, 6}, 2}));
  EXPECT_EQ(graph.grid(), (Size{4, 3}));
  EXPECT_EQ(graph.class_count(), 2);
  EXPECT_EQ(graph[graph.box_head()].shape.channels, 8);
}

TEST(Graph, GivesLayersTheirWeightsInKerasOrder) {
  const Graph graph = small_detector({16, 16});
  const Layer& conv = graph[*graph.find("conv")];
  EXPECT_THAT(conv.find(WeightRole::kKernel)->shape, ElementsAre(3, 3, 3, 5));
  EXPECT_THAT(conv.find(WeightRole::kBias)->values, ElementsAre(0, 0, 0, 0, 0));
  EXPECT_EQ(graph[graph.coverage_head()].find(WeightRole::kBias), nullptr);

  std::vector<std::string_view> names;
  for (const Weight& weight : graph[*graph.find("norm")].weights) {
    names.push_back(weight.name());
    EXPECT_THAT(weight.values, Each(names.back() == "gamma" || names.back() == "moving_variance"));
  }
  EXPECT_THAT(names, ElementsAre("gamma", "beta", "moving_mean", "moving_variance"));
}

TEST(Graph, CountsStatisticsAndFrozenLayersAsUntrainable) {
  Graph graph = small_detector({16, 16});
  EXPECT_EQ(count_parameters(graph).total, 140 + 20 + 48 + 10);
  EXPECT_EQ(count_parameters(graph).trainable, 140 + 10 + 48 + 10);
  graph[*graph.find("conv")].trainable = false;
  EXPECT_EQ(count_parameters(graph).trainable, 10 + 48 + 10);
}

TEST(Graph, RefusesLayersThatDoNotFit) {
  Graph graph = with_input({6, 4});
  const LayerId conv = graph.add("conv", Conv{.filters = 5}, {0});
  const Graph before = graph;
  const auto refusal = [&](const char* name, LayerKind kind, std::vector<LayerId> inputs) {
    return error_of<InputError>([&] { graph.add(name, kind, inputs); });
  };
  EXPECT_THAT(refusal("conv", Activate{}, {0}), HasSubstr("two layers are named conv"));
  EXPECT_THAT(refusal("x", Input{}, {}), HasSubstr("one input"));
  EXPECT_THAT(refusal("x", Add{}, {conv}), HasSubstr("has 1 inputs and needs 2"));
  EXPECT_THAT(refusal("x", Add{}, {0, conv}), HasSubstr("(3, 4, 6) and (5, 4, 6)"));
  EXPECT_THAT(refusal("x", Pool{.window = {5, 1, 0}}, {0}), HasSubstr("window of 5"));
  EXPECT_EQ(graph, before);
}

TEST(Graph, StartsWithItsInput) {
  EXPECT_THAT(error_of([] { Graph("empty").add("relu", Activate{}); }), HasSubstr("first layer"));
}

TEST(Graph, NamesAMissingHead) {
  EXPECT_THAT(error_of([] { with_input({8, 8}).box_head(); }), HasSubstr("no layer output_bbox"));
}

TEST(Graph, AnotherInputSizeChangesOnlyShapes) {
  Graph graph = small_detector({16, 16});
  graph[1].trainable = false;
  graph[1].weights[0].values[7] = 0.25F;

  const Graph resized = with_input_size(graph, {64, 32});
  EXPECT_EQ(resized.grid(), (Size{16, 8}));
  EXPECT_EQ(with_input_size(resized, {16, 16}), graph);
  EXPECT_THAT(error_of([&] { with_input_size(graph, {2, 2}); }), HasSubstr("layer pool"));
}

}  // namespace
}  // namespace dnv2::graph
