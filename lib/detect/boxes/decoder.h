// A network's raw outputs for one frame, and the boxes that they encode.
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

class Decoder {
 public:
  Decoder(const spec::Experiment& experiment, Size grid);

  // The box that a cell means, clipped to the input.
  Box decode(int cell, const device::CodedBox& coded) const;

  // The cells of one class whose coverage is above `threshold`, row by row, with that coverage as
  // their confidence. A cell that holds a non-finite number is left out.
  std::vector<Detection> candidates(const device::Predictions& predictions, int class_index,
                                    float threshold) const;

 private:
  Size input_;
  Size grid_;
  spec::BoxCoding coding_;
};

}  // namespace dnv2::detect
