// Decodes a network's raw outputs for one frame into boxes.
#pragma once

#include <vector>

#include "base/geometry.h"
#include "compute/device/batch_layout.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// A detected object. Its box is in pixels of the network's input.
struct Detection {
  int class_index = 0;
  Box box;
  float confidence = 0;  // with DBSCAN, the confidence is a sum of coverages, often far above 1

  bool operator==(const Detection&) const = default;
};

// The details in which TAO's evaluation and inference differ. We reproduce the results of both.
struct Convention {
  // Whether the grid is read column by column. The order breaks ties in clustering.
  bool reads_by_column = false;
  bool clips_candidates = true;  // if false, boxes may extend beyond the input
  bool keeps_cluster_at_threshold = true;
};

inline constexpr Convention kEvaluation{};
inline constexpr Convention kInference{
    .reads_by_column = true, .clips_candidates = false, .keeps_cluster_at_threshold = false};

// Turns the cells of a grid into boxes.
struct Decoder {
  Size input;
  spec::BoxCoding coding;
  Convention convention;

  // Returns the box that a cell encodes. An inverted box is collapsed to zero area.
  Box decode(Size grid, int cell, const device::CodedBox& coded) const;

  // Returns the boxes of one class's cells with a coverage above `threshold`, using the coverage as
  // the confidence. Skips cells that hold a non-finite number.
  std::vector<Detection> candidates(const device::Predictions& predictions, int class_index,
                                    float threshold) const;
};

inline Decoder decoder_for(const spec::Experiment& experiment) {
  return {experiment.augmentation.preprocessing.output_size, experiment.model.box_coding,
          kEvaluation};
}

}  // namespace dnv2::detect
