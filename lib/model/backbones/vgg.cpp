// VGG: five stages of 3×3 convolutions.

#include <fmt/format.h>

#include <array>
#include <string>

#include "model/backbones/builder.h"

namespace dnv2::backbones {
namespace {

graph::Graph build_vgg(const Request& request) {
  const Design& design = request.design;
  constexpr std::array kWidths = {64, 128, 256, 512, 512};
  Builder net(fmt::format("vgg{}{}{}", design.num_layers, design.use_pooling ? "" : "_nopool",
                          design.use_batch_norm ? "_bn" : ""),
              request);
  LayerId x = Builder::kInput;
  for (int stage = 1; stage <= std::ssize(kWidths); ++stage) {
    const bool pools = stage > 1 && design.use_pooling;
    if (pools) x = net.max_pool(fmt::format("block{}_pool", stage - 1), x, 2, 2);
    const int units = stage <= 2 ? 2 : design.num_layers == 16 ? 3 : 4;
    for (int unit = 0; unit < units; ++unit) {
      const std::string prefix = block_prefix(stage, unit);
      const int stride = stage > 1 && unit == 0 && !pools ? 2 : 1;
      x = net.unit({prefix + "conv_1", prefix + "bn_1", prefix + "relu"}, x,
                   same_conv(3, stride, kWidths[stage - 1]));
    }
  }
  return net.finish(x);
}

std::optional<int> vgg_block_of(std::string_view layer) { return number_after("block_", layer); }

}  // namespace

Backbone vgg() {
  return {.arch = "vgg",
          .depths = {16, 19},
          .supports_use_pooling = true,
          .first_block = 1,
          .last_block = 5,
          .block_of = vgg_block_of,
          .build = build_vgg};
}

}  // namespace dnv2::backbones
