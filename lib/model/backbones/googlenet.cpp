// GoogLeNet: Inception modules, without the last pooling layer so that the stride is 16.

#include <fmt/format.h>

#include <array>
#include <string>

#include "model/backbones/builder.h"

namespace dnv2::backbones {
namespace {

// The number of filters in each convolution of an Inception module.
struct Inception {
  std::string_view id;
  int plain, reduce_3x3, conv_3x3, reduce_5x5, conv_5x5, after_pool;
};

constexpr std::array<Inception, 9> kInceptions = {{
    {"3a", 64, 96, 128, 16, 32, 32},
    {"3b", 128, 128, 192, 32, 96, 64},
    {"4a", 192, 96, 208, 16, 48, 64},
    {"4b", 160, 112, 224, 24, 64, 64},
    {"4c", 128, 128, 256, 24, 64, 64},
    {"4d", 112, 144, 288, 32, 64, 64},
    {"4e", 256, 160, 320, 32, 128, 128},
    {"5a", 256, 160, 320, 32, 128, 128},
    {"5b", 384, 192, 384, 48, 128, 128},
}};

std::string prefix_of(const Inception& module) { return fmt::format("inception_{}_", module.id); }

LayerId inception_module(Builder& net, LayerId x, const Inception& module) {
  const std::string prefix = prefix_of(module);
  const auto unit = [&](const char* name, LayerId from, int size, int filters) {
    return net.unit({prefix + name, prefix + name + "_bn", net.numbered("activation")}, from,
                    same_conv(size, 1, filters));
  };
  return net.layer(
      prefix + "output", graph::Concat{},
      {unit("1x1", x, 1, module.plain),
       unit("3x3", unit("3x3_reduce", x, 1, module.reduce_3x3), 3, module.conv_3x3),
       unit("5x5", unit("5x5_reduce", x, 1, module.reduce_5x5), 5, module.conv_5x5),
       unit("pool_proj", net.max_pool(prefix + "pool", x, 3, 1), 1, module.after_pool)});
}

graph::Graph build_googlenet(const Request& request) {
  Builder net(request.design.use_batch_norm ? "Googlenet_bn" : "Googlenet", request);
  const auto unit = [&](const std::string& name, LayerId from, const graph::Conv& conv) {
    return net.unit({name, "bn_" + name, net.numbered("activation")}, from, conv);
  };
  LayerId x = net.max_pool("pool1", unit("conv1", Builder::kInput, same_conv(7, 2, 64)), 2, 2);
  x = unit("conv2_reduce", x, same_conv(1, 1, 64));
  x = net.max_pool("pool2", unit("conv2", x, same_conv(3, 1, 192)), 2, 2);
  for (const Inception& module : kInceptions) {
    if (module.id == "4a") x = net.max_pool("pool3", x, 2, 2);
    x = inception_module(net, x, module);
  }
  return net.finish(x);
}

std::optional<int> googlenet_block_of(std::string_view layer) {
  for (int index = 0; index < std::ssize(kInceptions); ++index) {
    if (layer.starts_with(prefix_of(kInceptions[index]))) return index + 1;
  }
  return layer.starts_with("conv") ? std::optional(0) : std::nullopt;
}

}  // namespace

Backbone googlenet() {
  return {.arch = "googlenet",
          .last_block = kInceptions.size(),
          .block_of = googlenet_block_of,
          .build = build_googlenet};
}

}  // namespace dnv2::backbones
