// Boxes, from an image's own pixels to the network's.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/geometry.h"
#include "compute/device/batch_layout.h"
#include "data/records/split.h"
#include "spec/experiment.h"

namespace dnv2::loader {

// The bounds of a box's four corners after the warp. It is not clipped.
Box to_network(const device::ImageWarp& warp, const Box& box);

// The same without random augmentation, as in evaluation, for an image of this size.
Box to_network(const spec::Preprocessing& preprocessing, Size image, const Box& box);

// The labels that the network is given: warped and clipped to the input, without those that are
// then narrower or lower than a pixel or than min_bbox_*.
std::vector<LabelledBox> network_labels(const spec::Preprocessing& preprocessing,
                                        const device::ImageWarp& warp,
                                        std::span<const LabelledBox> boxes);

// The same without random augmentation.
std::vector<LabelledBox> network_labels(const spec::Preprocessing& preprocessing,
                                        const data::Frame& frame);

// A frame's ground truth in evaluation. TAO's is network_labels(). Exact scoring keeps every label
// that is in the input, however small.
std::vector<LabelledBox> scored_labels(const spec::Experiment& experiment,
                                       const data::Frame& frame);

// The boxes that network_labels() leaves out, without random augmentation.
struct LostBoxes {
  std::size_t total = 0;  // lost or not
  std::size_t outside_image = 0;
  std::size_t cropped = 0;
  std::size_t too_small = 0;
};

// Of one class, or of all.
LostBoxes count_lost_boxes(const spec::Preprocessing& preprocessing,
                           std::span<const data::Frame> frames,
                           std::optional<int> only_class = std::nullopt);

// Logs the share of boxes that each cause removes, if any.
void warn_about_lost_boxes(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                           data::Split split);

}  // namespace dnv2::loader
