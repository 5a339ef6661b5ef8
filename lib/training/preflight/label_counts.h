// Follows labels through the rasterizer, the clustering and the matching, with no network between.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/records/split.h"
#include "spec/experiment.h"

namespace dnv2::training {

// Of one class, without random augmentation.
struct LabelCounts {
  std::size_t labels = 0;        // that reach the network's input
  std::size_t without_cell = 0;  // no cell of the targets holds their box
  std::size_t scored = 0;        // within the sizes of evaluation_box_config
  std::size_t findable = 0;      // of those, what a model that gave exactly its targets would find
};

// By class, over every `step`th frame.
std::vector<LabelCounts> count_labels(const spec::Experiment& experiment,
                                      std::span<const data::Frame> frames, Size grid,
                                      std::size_t step = 1);

}  // namespace dnv2::training
