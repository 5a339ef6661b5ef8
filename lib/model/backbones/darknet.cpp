// DarkNet, YOLO's backbone, with stride 32: plain with 19 layers, and residual with 53.

#include <fmt/format.h>

#include <array>
#include <string>

#include "model/backbones/builder.h"

namespace dnv2::backbones {
namespace {

constexpr int kDarkNetStages = 5;

LayerId darknet_unit(Builder& net, const std::string& name, LayerId from, int size, int filters,
                     int stride = 1) {
  return net.unit({name, name + "_bn", name + "_lrelu"}, from,
                  bare_conv({size, stride, size / 2}, filters));
}

LayerId darknet19_stage(Builder& net, LayerId x, int stage, int width) {
  constexpr std::array kUnits = {1, 3, 3, 5, 5};
  x = net.max_pool(fmt::format("maxpool_{}", stage), x, 2, 2);
  for (int unit = 1; unit <= kUnits[stage - 1]; ++unit) {
    const std::string name = fmt::format("b{}_conv{}", stage, unit);
    x = unit % 2 == 1 ? darknet_unit(net, name, x, 3, width)
                      : darknet_unit(net, name, x, 1, width / 2);
  }
  return x;
}

LayerId darknet53_stage(Builder& net, LayerId x, int stage, int width) {
  constexpr std::array kBlocks = {1, 2, 8, 8, 4};
  x = darknet_unit(net, fmt::format("conv{}", stage + 1), x, 3, width, /*stride=*/2);
  for (int block = 1; block <= kBlocks[stage - 1]; ++block) {
    const std::string name = fmt::format("b{}_conv{}", stage, block);
    LayerId branch = darknet_unit(net, name + "_1", x, 1, width / 2);
    branch = darknet_unit(net, name + "_2", branch, 3, width);
    x = net.layer(fmt::format("b{}_add{}", stage, block), graph::Add{}, {x, branch});
  }
  return x;
}

graph::Graph build_darknet(const Request& request) {
  const Design& design = request.design;
  Builder net(fmt::format("darknet{}{}", design.num_layers, design.use_batch_norm ? "_bn" : ""),
              request, {.activation = Activation::kLeakyRelu});
  const auto add_stage = design.num_layers == 19 ? darknet19_stage : darknet53_stage;
  LayerId x = darknet_unit(net, "conv1", Builder::kInput, 3, 32);
  for (int stage = 1; stage <= kDarkNetStages; ++stage) x = add_stage(net, x, stage, 32 << stage);
  return net.finish(x);
}

std::optional<int> darknet_block_of(std::string_view layer) {
  if (const auto number = number_after("conv", layer)) return *number - 1;
  return number_after("b", layer);
}

}  // namespace

Backbone darknet() {
  return {.arch = "darknet",
          .depths = {19, 53},
          .last_block = kDarkNetStages,
          .block_of = darknet_block_of,
          .build = build_darknet};
}

}  // namespace dnv2::backbones
