// MobileNet V2: inverted residual blocks, cut off at stride 16.

#include <fmt/format.h>

#include <array>
#include <string>

#include "model/backbones/builder.h"

namespace dnv2::backbones {
namespace {

constexpr std::array kInvertedWidths = {16, 24, 24, 32, 32, 32, 64, 64, 64, 64, 96, 96, 96};

LayerId inverted_residual(Builder& net, LayerId input, int block) {
  const std::string prefix = block == 0 ? "expanded_conv_" : fmt::format("block_{}_", block);
  const int stride = block == 1 || block == 3 || block == 6 ? 2 : 1;
  LayerId x = input;
  if (block > 0) {
    x = net.unit({prefix + "expand", prefix + "expand_bn", fmt::format("re_lu_{}", block + 1)}, x,
                 bare_conv({}, 6 * net.shape_of(input).channels));
  }
  x = net.layer(prefix + "depthwise_pad", graph::Pad::all_round(1), {x});
  x = net.unit({prefix + "depthwise", prefix + "depthwise_bn", prefix + "relu"}, x,
               depthwise_conv({3, stride}));
  x = net.conv(prefix + "project", x, bare_conv({}, kInvertedWidths[block]));
  x = net.batch_norm(prefix + "project_bn", x);
  if (net.shape_of(x) != net.shape_of(input)) return x;
  return net.layer(prefix + "add", graph::Add{}, {input, x});
}

graph::Graph build_mobilenet_v2(const Request& request) {
  Builder net(request.design.use_batch_norm ? "mobilenet_v2_bn" : "mobilenet_v2", request,
              {.momentum = 0.999F});
  LayerId x = net.layer("conv1_pad", graph::Pad::all_round(1), {Builder::kInput});
  x = net.unit({"conv1", "bn_conv1", "re_lu_0"}, x, bare_conv({3, 2}, 32));
  for (int block = 0; block < std::ssize(kInvertedWidths); ++block)
    x = inverted_residual(net, x, block);
  return net.finish(x);
}

std::optional<int> mobilenet_v2_block_of(std::string_view layer) {
  if (layer == "conv1") return 0;
  if (layer.starts_with("expanded_conv_")) return 1;
  const std::optional<int> number = number_after("block_", layer);
  return number ? *number + 1 : number;
}

}  // namespace

Backbone mobilenet_v2() {
  return {.arch = "mobilenet_v2",
          .last_block = kInvertedWidths.size(),
          .block_of = mobilenet_v2_block_of,
          .build = build_mobilenet_v2};
}

}  // namespace dnv2::backbones
