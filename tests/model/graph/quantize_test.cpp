#include "model/graph/quantize.h"

#include <gmock/gmock.h>

namespace dnv2::graph {
namespace {

Graph residual_block(Activation rectifier) {
  Graph net("block");
  const auto conv = [&](const char* name, LayerId input) {
    return net.add(name, Conv{4}, {input});
  };
  const LayerId image = net.add("input", Input{{3, {8, 8}}});
  const LayerId relu = net.add("relu_1", Activate{rectifier},
                               {net.add("bn_1", BatchNorm{}, {conv("conv_1", image)})});
  const LayerId main = net.add("bn_2", BatchNorm{.frozen = true}, {conv("conv_2", relu)});
  const LayerId sum = net.add("add", Add{}, {main, conv("shortcut", image)});
  const LayerId features = net.add("relu_2", Activate{rectifier}, {sum});
  net[*net.find("conv_1")].trainable = false;
  conv("output_bbox", features);
  net.add("output_cov", Conv{.filters = 1, .activation = Activation::kSigmoid}, {features});
  return net;
}

TEST(QuantizedTraining, RoundsWhatAnEngineWouldStore) {
  const Graph net = for_quantized_training(residual_block(Activation::kRelu));
  EXPECT_EQ(
      ranges_of(net),
      (Ranges{
          {"input", 6}, {"relu_1", 6}, {"bn_2", 6}, {"shortcut", 6}, {"add", 6}, {"relu_2", 6}}));
  EXPECT_EQ(net[net[net.box_head()].inputs[0]].name, "relu_2_qdq");
  EXPECT_TRUE(std::get<Conv>(net[*net.find("shortcut")].kind).quantized);
  EXPECT_FALSE(std::get<Conv>(net[net.box_head()].kind).quantized);
}

TEST(QuantizedTraining, ChangesNothingElseButTheRectifiers) {
  EXPECT_EQ(without_quantization(for_quantized_training(residual_block(Activation::kRelu))),
            residual_block(Activation::kRelu6));
}

TEST(QuantizedTraining, SplitsOffAConvolutionsOwnRelu) {
  Graph net = residual_block(Activation::kRelu);
  std::get<Conv>(net[*net.find("shortcut")].kind).activation = Activation::kRelu;
  net = for_quantized_training(net);
  EXPECT_EQ(net[*net.find("shortcut_act")].kind, LayerKind{Activate{Activation::kRelu6}});
  EXPECT_EQ(net[net[*net.find("add")].inputs[1]].name, "shortcut_act_qdq");
  EXPECT_FALSE(net.find("shortcut_qdq"));
}

}  // namespace
}  // namespace dnv2::graph
