#include "model/backbones/pyramid.h"

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "base/error.h"

namespace dnv2::backbones {
namespace {

constexpr int kFinestStride = 8;
constexpr std::string_view kPyramidPrefix = "pyramid_";

// Appends a convolution, a batch norm and a ReLU, whatever the backbone's own style.
LayerId pyramid_unit(Builder& net, std::string_view part, LayerId from, int size, int filters) {
  const std::string name = fmt::format("{}{}", kPyramidPrefix, part);
  const LayerId conv = net.conv(name, from, bare_conv({size, 1, size / 2}, filters));
  const LayerId norm = net.layer(name + "_bn", graph::BatchNorm{}, {conv});
  return net.layer(name + "_relu", graph::Activate{}, {norm});
}

// Adds the coarser level, enlarged, to this one, and mixes the sum.
LayerId fuse_level(Builder& net, LayerId coarser, LayerId level, int width) {
  const graph::FeatureShape shape = net.shape_of(level);
  const auto part = [&](std::string_view role) { return fmt::format("{}_{}", shape.stride, role); };
  const auto name = [&](std::string_view role) { return std::string(kPyramidPrefix) + part(role); };

  LayerId context = pyramid_unit(net, part("context"), coarser, 1, width);
  context = net.layer(name("upsample"), graph::Upsample{}, {context});
  context = net.layer(name("crop"), graph::Crop{}, {context});
  if (net.shape_of(context).size != shape.size) {
    throw InputError("with a feature pyramid, this backbone needs an input in multiples of {}",
                     2 * shape.stride);
  }
  if (shape.channels != width) level = pyramid_unit(net, part("lateral"), level, 1, width);
  const LayerId sum = net.layer(name("add"), graph::Add{}, {level, context});
  return pyramid_unit(net, part("mix"), sum, 3, width);
}

LayerId refine_level(Builder& net, LayerId level) {
  const graph::FeatureShape shape = net.shape_of(level);
  const std::string part = fmt::format("{}_refine", shape.stride);
  const LayerId change = pyramid_unit(net, part, level, 3, shape.channels);
  return net.layer(fmt::format("{}{}_add", kPyramidPrefix, part), graph::Add{}, {level, change});
}

// Names a tower's convolutions so that the last has the same name at any depth.
LayerId add_tower(Builder& net, std::string_view head, LayerId from, PyramidShape shape) {
  for (int n = 1; n < shape.tower_depth; ++n) {
    from = pyramid_unit(net, fmt::format("{}_{}", head, n), from, 3, shape.width);
  }
  return pyramid_unit(net, head, from, 3, shape.width);
}

}  // namespace

std::vector<LayerId> find_levels(const graph::Graph& graph, LayerId features) {
  std::vector<LayerId> levels;
  for (int stride = kFinestStride; stride <= graph[features].shape.stride; stride *= 2) {
    LayerId last = features;
    while (graph[last].shape.stride != stride || graph[last].is<graph::Pad>()) --last;
    levels.push_back(last);
  }
  return levels;
}

HeadFeatures add_pyramid(Builder& net, const std::vector<LayerId>& levels, PyramidShape shape) {
  LayerId fused = levels.back();
  for (auto level = std::ssize(levels) - 2; level >= 0; --level) {
    fused = fuse_level(net, fused, levels[level], shape.width << level);
    if (level < shape.refined_levels) fused = refine_level(net, fused);
  }
  return {add_tower(net, "cov", fused, shape), add_tower(net, "bbox", fused, shape)};
}

std::optional<HeadFeatures> find_towers(const graph::Graph& graph) {
  const auto coverage = graph.find(fmt::format("{}cov_relu", kPyramidPrefix));
  const auto boxes = graph.find(fmt::format("{}bbox_relu", kPyramidPrefix));
  if (!coverage || !boxes) return std::nullopt;
  return HeadFeatures{*coverage, *boxes};
}

bool is_in_pyramid(const graph::Layer& layer) { return layer.name.starts_with(kPyramidPrefix); }

}  // namespace dnv2::backbones
