// Draws a network's input, targets and predictions for TensorBoard.
#pragma once

#include <string>
#include <vector>

#include "base/geometry.h"
#include "compute/device/batch_layout.h"
#include "detect/boxes/decoder.h"
#include "spec/experiment.h"

namespace dnv2::report {

// One image of a batch. Its size and channels are those of the experiment's preprocessing.
struct Frame {
  std::vector<float> pixels;                // [row][column][channel], RGB or grey, from 0 to 1
  std::vector<device::CellTarget> targets;  // targets as [class][row][column]
  device::Predictions predictions;
  std::vector<detect::Detection> detections;
};

struct Picture {
  std::string name;  // the name in TensorBoard, such as "images" or "car_cov_gt"
  Size size;
  std::string png;  // an RGB image, encoded as PNG
};

// Returns nine pictures for each class, followed by the input image with all its boxes.
std::vector<Picture> draw_pictures(const spec::Experiment& experiment, const Frame& frame);

}  // namespace dnv2::report
