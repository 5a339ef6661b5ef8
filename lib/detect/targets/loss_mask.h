// Computes the weight of each cell of an image in the loss.
#pragma once

#include <span>

#include "base/geometry.h"
#include "base/ignored_box.h"
#include "compute/device/batch_layout.h"
#include "spec/experiment.h"

namespace dnv2::detect {

class LossMasker {
 public:
  LossMasker(const spec::Experiment& experiment, Size grid);

  // Sets the loss masks in one image's `targets` to `weight`, times a spec rule's multiplier under
  // each box that the rule selects. Boxes are in pixels of the network's input. Thread-safe.
  void mask(std::span<const LabelledBox> labels, std::span<const spec::MaskRegion> regions,
            float weight, std::span<device::CellTarget> targets) const;

  // Zeroes the loss masks of an ignored box's class under it, except in cells that an object
  // covers. Call it after mask(). Thread-safe.
  void ignore(const IgnoredBox& ignored, std::span<device::CellTarget> targets) const;

 private:
  void cover(const Box& box, const spec::MaskRule& rule, int class_index, float weight,
             std::span<device::CellTarget> targets) const;

  Size input_;
  Size grid_;
  spec::LossMasks masks_;
};

}  // namespace dnv2::detect
