#include "model/graph/fold.h"

#include <gmock/gmock.h>

namespace dnv2::graph {
namespace {

using testing::ElementsAre;

TEST(FoldBatchNorms, MovesANormIntoAConvolutionWithoutBias) {
  Graph net("net");
  net.add("input", Input{{1, {4, 4}}});
  const LayerId conv = net.add("conv", Conv{.filters = 2, .has_bias = false}, {0});
  const LayerId norm = net.add("norm", BatchNorm{.epsilon = 1}, {conv});
  net.add("relu", Activate{}, {norm});
  net[conv].weights[0].values = {1, 10};
  const std::vector<std::vector<float>> values = {{4, -3}, {1, 2}, {5, 6}, {3, 8}};
  for (std::size_t i = 0; i < values.size(); ++i) net[norm].weights[i].values = values[i];

  const Graph folded = fold_for_inference(net);

  ASSERT_EQ(folded.size(), 3);
  EXPECT_THAT(folded[conv].find(WeightRole::kKernel)->values, ElementsAre(2, -10));
  EXPECT_THAT(folded[conv].find(WeightRole::kBias)->values, ElementsAre(1 - 2 * 5, 2 + 6));
  EXPECT_THAT(folded[2].inputs, ElementsAre(conv));
}

TEST(FoldBatchNorms, KeepsThoseThatNoConvolutionCanTake) {
  Graph net("net");
  net.add("input", Input{{1, {4, 4}}});
  const LayerId shared = net.add("shared", Conv{.filters = 2}, {0});
  LayerId x = net.add("sum", Add{}, {shared, net.add("norm_1", BatchNorm{}, {shared})});
  x = net.add("norm_2", BatchNorm{}, {x});
  x = net.add("activated", Conv{.filters = 2, .activation = Activation::kRelu}, {x});
  net.add("norm_3", BatchNorm{}, {x});
  EXPECT_EQ(fold_for_inference(net), net);
}

TEST(RecodeBoxes, ShiftsOppositeEdgesApartAndCanBeUndone) {
  Graph net("net");
  net.add("input", Input{{1, {4, 4}}});
  net.add(std::string(kCoverageHead), Conv{.filters = 1}, {0});
  const LayerId head = net.add(std::string(kBoxHead), Conv{.filters = 4}, {0});
  net[head].weights[0].values = net[head].weights[1].values = {1, 2, 3, 4};
  const BoxRecoding recoding{.factor = 2, .shift = 0.25};

  recode_boxes(net, recoding);
  EXPECT_THAT(net[head].weights[0].values, ElementsAre(2, 4, 6, 8));
  EXPECT_THAT(net[head].weights[1].values, ElementsAre(2.25, 4.25, 5.75, 7.75));
  recode_boxes(net, recoding.inverse());
  EXPECT_THAT(net[head].weights[1].values, ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace dnv2::graph
