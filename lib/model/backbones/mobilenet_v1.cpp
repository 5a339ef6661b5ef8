// MobileNet V1: alternating depthwise and pointwise convolutions, cut off at stride 16.

#include <fmt/format.h>

#include <array>
#include <string>

#include "model/backbones/builder.h"

namespace dnv2::backbones {
namespace {

constexpr std::array kMobileNetWidths = {64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512};

graph::Graph build_mobilenet_v1(const Request& request) {
  constexpr auto kBorder = graph::Pad::all_round(1);
  Builder net(request.design.use_batch_norm ? "mobilenet_bn" : "mobilenet", request);
  LayerId x = net.layer("conv1_pad", kBorder, {Builder::kInput});
  x = net.unit({"conv1", "conv1_bn", "conv_block_relu"}, x, bare_conv({3, 2}, 32));
  for (int block = 1; block <= std::ssize(kMobileNetWidths); ++block) {
    const int stride = block == 2 || block == 4 || block == 6 ? 2 : 1;
    const std::string depthwise = fmt::format("conv_dw_{}", block);
    const std::string pointwise = fmt::format("conv_pw_{}", block);
    x = net.layer(fmt::format("conv_pad_{}", block), kBorder, {x});
    x = net.unit({depthwise, depthwise + "_bn", depthwise + "_relu"}, x,
                 depthwise_conv({3, stride}));
    x = net.unit({pointwise, pointwise + "_bn", fmt::format("conv_pw_relu_{}", block)}, x,
                 bare_conv({}, kMobileNetWidths[block - 1]));
  }
  return net.finish(x);
}

std::optional<int> mobilenet_v1_block_of(std::string_view layer) {
  if (layer == "conv1") return 0;
  return number_after(layer.starts_with("conv_dw") ? "conv_dw_" : "conv_pw_", layer);
}

}  // namespace

Backbone mobilenet_v1() {
  return {.arch = "mobilenet_v1",
          .last_block = kMobileNetWidths.size(),
          .block_of = mobilenet_v1_block_of,
          .build = build_mobilenet_v1};
}

}  // namespace dnv2::backbones
