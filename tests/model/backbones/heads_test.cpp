#include <gmock/gmock.h>

#include <string>

#include "model/backbones/detector_graph.h"
#include "support/errors.h"

namespace dnv2::backbones {
namespace {

graph::Graph with_heads_on(const HeadInputs& inputs) {
  return build_detector({.num_layers = 10, .head_inputs = inputs}, {3, {64, 32}}, 2, 1);
}

std::string feeder_of(const graph::Graph& graph, graph::LayerId head) {
  return graph[graph[head].inputs.at(0)].name;
}

TEST(HeadInputs, EachHeadReadsItsOwnLayer) {
  const graph::Graph graph = with_heads_on({.cov = "3a_relu_"});
  EXPECT_EQ(feeder_of(graph, graph.coverage_head()), "block_3a_relu_1");
  EXPECT_EQ(feeder_of(graph, graph.box_head()), "block_4a_relu");
}

TEST(HeadInputs, AWholeNameWinsAndIdleLayersGo) {
  const graph::Graph graph = with_heads_on({.cov = "block_2a_relu", .bbox = "block_2a_conv_2"});
  EXPECT_EQ(feeder_of(graph, graph.coverage_head()), "block_2a_relu");
  EXPECT_EQ(graph.grid(), (Size{8, 4}));
  EXPECT_FALSE(graph.find("block_3a_conv_1"));

  const graph::Graph branch = with_heads_on({.cov = "block_1a_conv_shortcut", .bbox = "1a_conv_s"});
  EXPECT_EQ(branch.size(), 6);
  EXPECT_EQ(feeder_of(branch, branch.box_head()), "block_1a_conv_shortcut");
}

TEST(HeadInputs, MistakesNameTheChoices) {
  const auto mistake = [](const HeadInputs& inputs) {
    return test::error_of<InputError>([&] { with_heads_on(inputs); });
  };
  EXPECT_THAT(mistake({.cov = "3a_relu"}),
              testing::HasSubstr("one of block_3a_relu_1, block_3a_relu"));
  EXPECT_THAT(mistake({.bbox = "blok_4a_relu"}), testing::HasSubstr("did you mean block_4a_relu?"));
  EXPECT_THAT(mistake({.cov = "block_2a_relu"}),
              testing::HasSubstr("of 8x4 cells, and bbox reads"));
}

}  // namespace
}  // namespace dnv2::backbones
