// Turns an image's boxes into what each cell of the output grid should predict.
#pragma once

#include <span>
#include <vector>

#include "base/geometry.h"
#include "compute/device/batch_layout.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// Gives coverage to the cells under an ellipse inside each box. A wider ellipse, the box's dead
// zone, first erases the targets of same-class boxes that end higher in the image, which are taken
// to be farther away.
class Rasterizer {
 public:
  Rasterizer(const spec::Experiment& experiment, Size grid);

  // Overwrites one image's `targets`, laid out as [class][row][column]. The boxes must be finite,
  // are in pixels of the network's input, and may cross its edges. Thread-safe.
  void rasterize(std::span<const LabelledBox> boxes, std::span<device::CellTarget> targets) const;

 private:
  void draw(const LabelledBox& label, std::span<device::CellTarget> class_targets) const;

  Size input_;
  Size grid_;
  spec::BoxCoding coding_;
  float deadzone_radius_;
  std::vector<spec::CoverageEllipse> ellipses_;  // each class's coverage ellipse
};

}  // namespace dnv2::detect
