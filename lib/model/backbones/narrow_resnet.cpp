// The backbone of the pyramid_* networks: a narrow ResNet that goes down to stride 32.

#include <fmt/format.h>

#include <array>
#include <string>
#include <vector>

#include "model/backbones/builder.h"
#include "model/backbones/pyramid.h"

namespace dnv2::backbones {
namespace {

constexpr int kNarrowStages = 4;

struct NarrowSize {
  PyramidShape pyramid;                   // its width is also the backbone's at stride 8
  std::array<int, kNarrowStages> blocks;  // residual blocks at strides 4, 8, 16 and 32
};

constexpr NarrowSize kSmall{{64, 1}, {1, 1, 1, 1}};
constexpr NarrowSize kMedium{{96, 2}, {1, 2, 2, 1}};
constexpr NarrowSize kLarge{{160, 2}, {2, 3, 3, 2}};

LayerId narrow_block(Builder& net, const std::string& prefix, LayerId input, int width,
                     int stride) {
  LayerId x = net.unit({prefix + "conv_1", prefix + "bn_1", prefix + "relu_1"}, input,
                       bare_conv({3, stride, 1}, width));
  x = net.batch_norm(prefix + "bn_2", net.conv(prefix + "conv_2", x, bare_conv({3, 1, 1}, width)));
  LayerId shortcut = input;
  if (stride > 1) {
    shortcut = net.conv(prefix + "conv_shortcut", input, bare_conv({1, stride}, width));
    shortcut = net.batch_norm(prefix + "bn_shortcut", shortcut);
  }
  return net.activate(prefix + "relu", net.layer(prefix + "add", graph::Add{}, {x, shortcut}));
}

template <const NarrowSize& kSize>
graph::Graph build_narrow_resnet(const Request& request) {
  Builder net(request.design.arch, request);
  const int base = kSize.pyramid.width;
  LayerId x = net.unit({"stem_conv_1", "stem_bn_1", "stem_relu_1"}, Builder::kInput,
                       bare_conv({3, 2, 1}, base / 4));
  x = net.unit({"stem_conv_2", "stem_bn_2", "stem_relu_2"}, x, bare_conv({3, 2, 1}, base / 2));
  for (int stage = 0; stage < kNarrowStages; ++stage) {
    for (int block = 0; block < kSize.blocks.at(stage); ++block) {
      x = narrow_block(net, block_prefix(stage + 1, block), x, base / 2 << stage,
                       stage > 0 && block == 0 ? 2 : 1);
    }
  }
  return net.finish_with_heads(add_pyramid(net, find_levels(net.graph(), x), kSize.pyramid));
}

std::optional<int> narrow_block_of(std::string_view layer) {
  return layer.starts_with("stem_") ? 0 : number_after("block_", layer);
}

template <const NarrowSize& kSize>
Backbone narrow_resnet(std::string_view arch) {
  return {.arch = arch,
          .batch_norms = BatchNorms::kAlways,
          .always_has_pyramid = true,
          .last_block = kNarrowStages,
          .block_of = narrow_block_of,
          .build = build_narrow_resnet<kSize>};
}

}  // namespace

Backbone pyramid_small() { return narrow_resnet<kSmall>("pyramid_small"); }
Backbone pyramid_medium() { return narrow_resnet<kMedium>("pyramid_medium"); }
Backbone pyramid_large() { return narrow_resnet<kLarge>("pyramid_large"); }

}  // namespace dnv2::backbones
