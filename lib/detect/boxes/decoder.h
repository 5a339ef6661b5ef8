// From a network's raw outputs for one frame to the boxes that they encode.
#pragma once

#include <vector>

#include "base/geometry.h"
#include "compute/device/batch_layout.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// A box in pixels of the network's input.
struct Detection {
  int class_index = 0;
  Box box;
  float confidence = 0;  // a sum of coverages under DBSCAN, so often far above 1

  bool operator==(const Detection&) const = default;
};

// TAO's evaluation and its inference differ in these details, and we match the results of both.
struct Convention {
  bool reads_by_column = false;  // the order of the candidates, which breaks ties in clustering
  bool clips_candidates = true;  // otherwise boxes may reach beyond the input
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

  // An inverted box is left with no area.
  Box decode(Size grid, int cell, const device::CodedBox& coded) const;

  // The cells of one class whose coverage is above `threshold`, with that coverage as their
  // confidence. A cell that holds a non-finite number is left out.
  std::vector<Detection> candidates(const device::Predictions& predictions, int class_index,
                                    float threshold) const;
};

inline Decoder decoder_for(const spec::Experiment& experiment) {
  return {experiment.augmentation.preprocessing.output_size, experiment.model.box_coding,
          kEvaluation};
}

}  // namespace dnv2::detect
