// Counts the labels that survive rasterizing, clustering and matching, assuming a perfect network.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/records/split.h"
#include "spec/experiment.h"

namespace dnv2::training {

// The counts for one class, without random augmentation.
struct LabelCounts {
  std::size_t labels = 0;        // labels that reach the network's input
  std::size_t without_cell = 0;  // labels whose box is not the target of any cell
  std::size_t scored = 0;        // labels within the sizes of evaluation_box_config
  std::size_t findable = 0;      // scored labels that a perfect model would find
};

// Returns the counts for each class, over every `step`th frame.
std::vector<LabelCounts> count_labels(const spec::Experiment& experiment,
                                      std::span<const data::Frame> frames, Size grid,
                                      std::size_t step = 1);

}  // namespace dnv2::training
