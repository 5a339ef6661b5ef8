// The backbones that `arch` can name. Specs are checked against these descriptions.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/backbones/design.h"
#include "model/graph/graph.h"

namespace dnv2::backbones {

struct Request {
  Design design;
  graph::FeatureShape input;
  int classes = 0;
  std::uint64_t seed = 0;
};

enum class BatchNorms { kIfAsked, kAlways, kNever };

struct Backbone {
  std::string_view arch;
  std::vector<int> depths;  // valid values of `num_layers`; empty if there is no choice
  BatchNorms batch_norms = BatchNorms::kIfAsked;
  bool supports_use_pooling = false;
  bool supports_all_projections = false;
  bool always_has_pyramid = false;
  // The range of block numbers that `freeze_blocks` can list, both ends included.
  int first_block = 0;
  int last_block = 0;
  // Returns the block number of the named convolution, if any. Pruning keeps layer names.
  std::optional<int> (*block_of)(std::string_view layer) = nullptr;
  graph::Graph (*build)(const Request& request) = nullptr;

  bool has_block(float number) const {
    return number >= first_block && number <= last_block && number == std::floor(number);
  }
  bool has_batch_norms(bool asked) const {
    return batch_norms == BatchNorms::kIfAsked ? asked : batch_norms == BatchNorms::kAlways;
  }
};

// Each backbone is defined in the source file of the same name.
Backbone resnet();
Backbone vgg();
Backbone darknet();
Backbone mobilenet_v1();
Backbone mobilenet_v2();
Backbone squeezenet();
Backbone googlenet();
Backbone efficientnet_b0();
Backbone mobilenet_v4();
// These three are in narrow_resnet.cpp.
Backbone pyramid_small();
Backbone pyramid_medium();
Backbone pyramid_large();

inline std::span<const Backbone> catalog() {
  static const std::vector all = {
      resnet(),       vgg(),           darknet(),        mobilenet_v1(),
      mobilenet_v2(), squeezenet(),    googlenet(),      efficientnet_b0(),
      mobilenet_v4(), pyramid_small(), pyramid_medium(), pyramid_large()};
  return all;
}

// Returns the backbone named `arch`, or null if there is none.
inline const Backbone* find_backbone(std::string_view arch) {
  for (const Backbone& backbone : catalog()) {
    if (backbone.arch == arch) return &backbone;
  }
  return nullptr;
}

}  // namespace dnv2::backbones
