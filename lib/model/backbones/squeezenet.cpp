// SqueezeNet: fire modules, which squeeze with 1×1 filters and expand with 1×1 and 3×3 in parallel.

#include <fmt/format.h>

#include <array>
#include <string>

#include "model/backbones/builder.h"

namespace dnv2::backbones {
namespace {

constexpr std::array kSqueezedWidths = {16, 16, 32, 32, 48, 48, 64, 64};
constexpr int kFirstFire = 2;

LayerId fire_module(Builder& net, const std::string& name, LayerId x, int width) {
  x = net.activate(name + "_squeeze", net.conv(name + "_squeeze_conv", x, same_conv(1, 1, width)));
  const auto expand = [&](int size) {
    const LayerId branch = net.conv(fmt::format("{0}_expand_conv{1}x{1}", name, size), x,
                                    same_conv(size, 1, 4 * width));
    return net.activate(fmt::format("{0}_expand_{1}x{1}", name, size), branch);
  };
  return net.layer(name, graph::Concat{}, {expand(1), expand(3)});
}

graph::Graph build_squeezenet(const Request& request) {
  Builder net("squeezenet", request);
  LayerId x = net.activate("conv1_relu", net.conv("conv1", Builder::kInput, same_conv(7, 2, 96)));
  x = net.max_pool("pool1", x, 3, 2);
  int fire = kFirstFire;
  for (const int width : kSqueezedWidths) {
    x = fire_module(net, fmt::format("fire{}", fire), x, width);
    if (fire == 4 || fire == 8) x = net.max_pool(fmt::format("pool{}", fire), x, 3, 2);
    ++fire;
  }
  return net.finish(x);
}

std::optional<int> squeezenet_block_of(std::string_view layer) {
  if (const auto fire = number_after("fire", layer)) return *fire - kFirstFire + 1;
  return layer == "conv1" ? std::optional(0) : std::nullopt;
}

}  // namespace

Backbone squeezenet() {
  return {.arch = "squeezenet",
          .batch_norms = BatchNorms::kNever,
          .last_block = kSqueezedWidths.size(),
          .block_of = squeezenet_block_of,
          .build = build_squeezenet};
}

}  // namespace dnv2::backbones
