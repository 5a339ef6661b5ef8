// MobileNetV4-Conv-Small (Qin et al., 2024), without its classifier, under a feature pyramid. The
// layers are named after timm's modules, so that its weights load by name.

#include <fmt/format.h>

#include <string>
#include <vector>

#include "model/backbones/builder.h"
#include "model/backbones/pyramid.h"

namespace dnv2::backbones {
namespace {

// An inverted bottleneck, with an optional depthwise convolution before it and one inside it.
struct Bottleneck {
  int first_window;   // 0 if there is no depthwise convolution before the expansion
  int middle_window;  // 0 if there is none after it
  int expansion;
};

struct BottleneckStage {
  int number;
  int width;
  std::vector<Bottleneck> blocks;  // the first has a stride of 2
};

LayerId normalized_conv(Builder& net, const std::string& name, LayerId from,
                        const graph::Conv& conv) {
  return net.batch_norm(name + "_bn", net.conv(name, from, conv));
}

LayerId rectified_conv(Builder& net, const std::string& name, LayerId from,
                       const graph::Conv& conv) {
  return net.activate(name + "_relu", normalized_conv(net, name, from, conv));
}

LayerId add_bottleneck(Builder& net, const std::string& prefix, LayerId input, Bottleneck block,
                       int width, int stride) {
  LayerId x = input;
  if (const int size = block.first_window; size > 0) {
    x = normalized_conv(net, prefix + "dw_start", x, depthwise_conv({size, 1, size / 2}));
  }
  x = rectified_conv(net, prefix + "pw_exp", x,
                     bare_conv({}, block.expansion * net.shape_of(input).channels));
  if (const int size = block.middle_window; size > 0) {
    // With a stride, Keras pads a depthwise convolution unevenly, so the padding is a layer.
    if (stride > 1) x = net.layer(prefix + "pad", graph::Pad::all_round(size / 2), {x});
    x = rectified_conv(net, prefix + "dw_mid", x,
                       depthwise_conv({size, stride, stride > 1 ? 0 : size / 2}));
  }
  x = normalized_conv(net, prefix + "pw_proj", x, bare_conv({}, width));
  return stride > 1 ? x : net.layer(prefix + "add", graph::Add{}, {input, x});
}

graph::Graph build_mobilenet_v4(const Request& request) {
  const std::vector<BottleneckStage> stages = {
      {2, 96, {{5, 5, 3}, {0, 3, 2}, {0, 3, 2}, {0, 3, 2}, {0, 3, 2}, {3, 0, 4}}},
      {3, 128, {{3, 3, 6}, {5, 5, 4}, {0, 5, 4}, {0, 5, 3}, {0, 3, 4}, {0, 3, 4}}}};

  // The pretrained variances are too small for Keras's usual epsilon.
  Builder net("mobilenet_v4", request, {.epsilon = 1e-5F});
  LayerId x = rectified_conv(net, "conv_stem", Builder::kInput, bare_conv({3, 2, 1}, 32));
  x = rectified_conv(net, "blocks_0_0", x, bare_conv({3, 2, 1}, 32));
  x = rectified_conv(net, "blocks_0_1", x, bare_conv({}, 32));
  x = rectified_conv(net, "blocks_1_0", x, bare_conv({3, 2, 1}, 96));
  x = rectified_conv(net, "blocks_1_1", x, bare_conv({}, 64));
  std::vector levels = {x};
  for (const auto& [number, width, blocks] : stages) {
    for (int index = 0; index < std::ssize(blocks); ++index) {
      x = add_bottleneck(net, fmt::format("blocks_{}_{}_", number, index), x, blocks[index], width,
                         index == 0 ? 2 : 1);
    }
    levels.push_back(x);
  }
  return net.finish_with_heads(add_pyramid(net, levels, {.refined_levels = 2}));
}

std::optional<int> mobilenet_v4_block_of(std::string_view layer) {
  if (layer == "conv_stem") return 0;
  const std::optional<int> stage = number_after("blocks_", layer);
  return stage ? *stage + 1 : stage;
}

}  // namespace

Backbone mobilenet_v4() {
  return {.arch = "mobilenet_v4",
          .batch_norms = BatchNorms::kAlways,
          .always_has_pyramid = true,
          .last_block = 4,
          .block_of = mobilenet_v4_block_of,
          .build = build_mobilenet_v4};
}

}  // namespace dnv2::backbones
