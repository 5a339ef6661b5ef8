// Works out which cells of an image count less, or more, in the loss.
#pragma once

#include <span>
#include <vector>

#include "base/geometry.h"
#include "base/ignored_box.h"
#include "compute/device/batch_layout.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// What decides the masks of one frame. Boxes are in pixels of the network's input.
struct MaskSources {
  Box area;          // the part of the input that shows the frame
  float weight = 1;  // the weight of the frame's data source
  std::span<const LabelledBox> labels;
  std::span<const spec::MaskRegion> regions;
  std::span<const IgnoredBox> ignored;
};

class LossMasker {
 public:
  LossMasker(const spec::Experiment& experiment, Size grid);

  // Appends a frame's masks, in the order in which they apply: its weight; that times the spec's
  // multiplier under each box that a rule selects; and 0 under an ignored box, except in the cells
  // that an object covers. Thread-safe.
  void add_masks(const MaskSources& frame, std::vector<device::MaskedCells>& masks) const;

  // Returns an upper bound on the masks that add_masks() appends, wherever the boxes are moved.
  int most_masks(const MaskSources& frame) const;

 private:
  Size input_;
  Size grid_;
  spec::LossMasks masks_;
};

// Applies masks to one image's targets, which are laid out as [class][row][column].
void apply_masks(std::span<const device::MaskedCells> masks, Size grid,
                 std::span<device::CellTarget> targets);

}  // namespace dnv2::detect
