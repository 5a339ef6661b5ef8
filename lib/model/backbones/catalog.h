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
  std::vector<int> depths;  // that `num_layers` chooses from; empty if there is only one
  BatchNorms batch_norms = BatchNorms::kIfAsked;
  bool heeds_use_pooling = false;
  bool heeds_all_projections = false;
  // The numbers that `freeze_blocks` can list.
  int first_block = 0;
  int last_block = 0;
  // The block of the convolution with this name, if any. Names survive pruning.
  std::optional<int> (*block_of)(std::string_view layer) = nullptr;
  graph::Graph (*build)(const Request& request) = nullptr;

  bool has_block(float number) const {
    return number >= first_block && number <= last_block && number == std::floor(number);
  }
  bool has_batch_norms(bool asked) const {
    return batch_norms == BatchNorms::kIfAsked ? asked : batch_norms == BatchNorms::kAlways;
  }
};

// Each has a file of its own.
Backbone resnet();
Backbone vgg();
Backbone darknet();
Backbone mobilenet_v1();
Backbone mobilenet_v2();
Backbone squeezenet();
Backbone googlenet();
Backbone efficientnet_b0();

inline std::span<const Backbone> catalog() {
  static const std::vector all = {resnet(),       vgg(),        darknet(),   mobilenet_v1(),
                                  mobilenet_v2(), squeezenet(), googlenet(), efficientnet_b0()};
  return all;
}

// Null if there is none.
inline const Backbone* find_backbone(std::string_view arch) {
  for (const Backbone& backbone : catalog()) {
    if (backbone.arch == arch) return &backbone;
  }
  return nullptr;
}

}  // namespace dnv2::backbones
