// The feature pyramid: a neck that fuses a backbone's maps, from the coarsest down, into one map of
// stride 8. Each head then reads that map through a tower of its own.
#pragma once

#include <optional>
#include <vector>

#include "model/backbones/builder.h"

namespace dnv2::backbones {

struct PyramidShape {
  int width = 64;          // channels at stride 8; each coarser level has twice as many
  int tower_depth = 1;     // 3x3 convolutions before each head
  int refined_levels = 0;  // how many levels, from the finest, end in a residual convolution
};

// Returns a backbone's last map at each stride, from 8 up to that of `features`.
std::vector<LayerId> find_levels(const graph::Graph& graph, LayerId features);

// Adds the neck and both towers, and returns the towers' ends. `levels` start at stride 8.
// Throws InputError if the input's size gives levels that do not fit each other.
HeadFeatures add_pyramid(Builder& net, const std::vector<LayerId>& levels, PyramidShape shape = {});

// Returns the ends of the towers, if the graph has a pyramid.
std::optional<HeadFeatures> find_towers(const graph::Graph& graph);

// Returns whether a layer is part of the neck or of a tower.
bool is_in_pyramid(const graph::Layer& layer);

}  // namespace dnv2::backbones
