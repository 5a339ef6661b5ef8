// EfficientNet-B0: inverted residual blocks with squeeze-and-excitation and swish, with stride 32.

#include <fmt/format.h>

#include <array>
#include <string>

#include "model/backbones/builder.h"

namespace dnv2::backbones {
namespace {

struct GatedStage {
  Window window;  // for the stage's first block; the other blocks have stride 1
  int width;
  int blocks;
};

constexpr std::array<GatedStage, 7> kGatedStages = {{
    {{3, 1}, 16, 1},
    {{3, 2}, 24, 2},
    {{5, 2}, 40, 2},
    {{3, 2}, 80, 3},
    {{5, 1}, 112, 3},
    {{5, 2}, 192, 4},
    {{3, 1}, 320, 1},
}};
constexpr int kTopBlock = kGatedStages.size() + 1;
constexpr double kDropRatePerBlock = 0.2 / 16;

// Adds TensorFlow's "same" padding for stride 2: an even side gets one zero fewer at its start.
LayerId pad_for_stride(Builder& net, const std::string& name, LayerId from, int window) {
  const auto [width, height] = net.shape_of(from).size;
  const int half = window / 2;
  return net.layer(name, graph::Pad{half - 1 + height % 2, half, half - 1 + width % 2, half},
                   {from});
}

LayerId squeeze_and_excite(Builder& net, const std::string& prefix, LayerId x, int squeezed) {
  LayerId gate = net.layer(prefix + "squeeze", graph::GlobalPool{}, {x});
  gate = net.layer(prefix + "reshape", graph::Reshape{}, {gate});
  gate = net.conv(prefix + "reduce", gate, {.filters = squeezed, .activation = Activation::kSwish});
  gate = net.conv(prefix + "expand", gate,
                  {.filters = net.shape_of(x).channels, .activation = Activation::kSigmoid});
  return net.layer(prefix + "excite", graph::Gate{}, {x, gate});
}

LayerId gated_branch(Builder& net, const std::string& prefix, LayerId x, Window window, int width,
                     bool expands) {
  const int channels = net.shape_of(x).channels;
  if (expands) {
    x = net.unit({prefix + "expand_conv", prefix + "expand_bn", prefix + "expand_activation"}, x,
                 bare_conv({}, 6 * channels));
  }
  if (window.stride == 1) {
    window.padding = window.size / 2;
  } else {
    x = pad_for_stride(net, prefix + "dwconv_pad", x, window.size);
  }
  x = net.unit({prefix + "dwconv", prefix + "bn", prefix + "activation"}, x,
               depthwise_conv(window));
  x = squeeze_and_excite(net, prefix + "se_", x, channels / 4);
  x = net.conv(prefix + "project_conv", x, bare_conv({}, width));
  return net.batch_norm(prefix + "project_bn", x);
}

graph::Graph build_efficientnet_b0(const Request& request) {
  Builder net("efficientnet-b0", request,
              {.activation = Activation::kSwish, .has_he_kernels = true});
  LayerId x = pad_for_stride(net, "stem_conv_pad", Builder::kInput, 3);
  x = net.unit({"stem_conv", "stem_bn", "stem_activation"}, x, bare_conv({3, 2}, 32));
  int blocks_before = 0;
  for (int stage = 1; stage <= std::ssize(kGatedStages); ++stage) {
    const auto& [window, width, blocks] = kGatedStages[stage - 1];
    const auto prefix = [&](int block) { return fmt::format("block{}{:c}_", stage, 'a' + block); };
    x = gated_branch(net, prefix(0), x, window, width, /*expands=*/stage > 1);
    for (int block = 1; block < blocks; ++block) {
      LayerId branch = gated_branch(net, prefix(block), x, {window.size}, width, /*expands=*/true);
      const graph::Drop drop{static_cast<float>(kDropRatePerBlock * (blocks_before + block))};
      branch = net.layer(prefix(block) + "drop", drop, {branch});
      x = net.layer(prefix(block) + "add", graph::Add{}, {branch, x});
    }
    blocks_before += blocks;
  }
  return net.finish(net.unit({"top_conv", "top_bn", "top_activation"}, x, bare_conv({}, 1280)));
}

std::optional<int> efficientnet_block_of(std::string_view layer) {
  if (layer == "stem_conv") return 0;
  return layer == "top_conv" ? kTopBlock : number_after("block", layer);
}

}  // namespace

Backbone efficientnet_b0() {
  return {.arch = "efficientnet_b0",
          .batch_norms = BatchNorms::kAlways,
          .last_block = kTopBlock,
          .block_of = efficientnet_block_of,
          .build = build_efficientnet_b0};
}

}  // namespace dnv2::backbones
