// ResNet: a stem and four stages of residual blocks. Every convolution has a bias.

#include <fmt/format.h>

#include <array>
#include <map>
#include <string>
#include <vector>

#include "model/backbones/builder.h"

namespace dnv2::backbones {
namespace {

constexpr int kResNetStages = 4;
using PerStage = std::array<int, kResNetStages>;

PerStage resnet_block_counts(int depth) {
  const std::map<int, PerStage> counts = {
      {10, {1, 1, 1, 1}},   {18, {2, 2, 2, 2}},   {34, {3, 4, 6, 3}},   {50, {3, 4, 6, 3}},
      {101, {3, 4, 23, 3}}, {152, {3, 8, 36, 3}}, {200, {3, 24, 36, 3}}};
  return counts.at(depth);
}

// Returns the convolutions of a block's main branch: basic below 50 layers, else a bottleneck.
std::vector<graph::Conv> resnet_branch(int depth, int width, int stride) {
  if (depth < 50) return {same_conv(3, stride, width), same_conv(3, 1, width)};
  return {same_conv(1, stride, width), same_conv(3, 1, width), same_conv(1, 1, 4 * width)};
}

LayerId residual_block(Builder& net, const std::string& prefix, LayerId input,
                       const std::vector<graph::Conv>& branch, bool project) {
  LayerId x = input;
  for (std::size_t n = 1; n <= branch.size(); ++n) {
    x = net.conv(fmt::format("{}conv_{}", prefix, n), x, branch[n - 1]);
    x = net.batch_norm(fmt::format("{}bn_{}", prefix, n), x);
    if (n < branch.size()) x = net.activate(fmt::format("{}relu_{}", prefix, n), x);
  }
  LayerId shortcut = input;
  if (project) {
    shortcut = net.conv(prefix + "conv_shortcut", input,
                        same_conv(1, branch.front().window.stride, branch.back().filters));
    shortcut = net.batch_norm(prefix + "bn_shortcut", shortcut);
  }
  return net.activate(prefix + "relu", net.layer(net.numbered("add"), graph::Add{}, {x, shortcut}));
}

graph::Graph build_resnet(const Request& request) {
  const Design& design = request.design;
  const PerStage block_counts = resnet_block_counts(design.num_layers);
  // With use_pooling, a pooling layer does the first stage's downsampling, so the network's stride
  // is 16 either way. A pyramid wants a stride of 32, which is also what ImageNet's weights had.
  const PerStage strides = {design.use_pooling ? 1 : 2, 2, 2, design.feature_pyramid ? 2 : 1};
  constexpr PerStage kWidths = {64, 128, 256, 512};

  Builder net(fmt::format("resnet{}{}{}", design.num_layers, design.use_pooling ? "" : "_nopool",
                          design.use_batch_norm ? "_bn" : ""),
              request);
  LayerId x = net.unit({"conv1", "bn_conv1", "activation_1"}, Builder::kInput, same_conv(7, 2, 64));
  if (design.use_pooling) x = net.max_pool("max_pooling2d_1", x, 3, 2);

  for (int stage = 0; stage < kResNetStages; ++stage) {
    for (int block = 0; block < block_counts[stage]; ++block) {
      const int stride = block == 0 ? strides[stage] : 1;
      x = residual_block(net, block_prefix(stage + 1, block), x,
                         resnet_branch(design.num_layers, kWidths[stage], stride),
                         /*project=*/block == 0 || design.all_projections);
    }
  }
  return net.finish(x);
}

std::optional<int> resnet_block_of(std::string_view layer) {
  return layer == "conv1" ? 0 : number_after("block_", layer);
}

}  // namespace

Backbone resnet() {
  return {.arch = "resnet",
          .depths = {10, 18, 34, 50, 101, 152, 200},
          .supports_use_pooling = true,
          .supports_all_projections = true,
          .last_block = kResNetStages,
          .block_of = resnet_block_of,
          .build = build_resnet};
}

}  // namespace dnv2::backbones
