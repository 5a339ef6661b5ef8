// Maps boxes from an image's pixels to those of the network's input.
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

// A cut box is a label only if this much of it is left, since a corner alone teaches little.
inline constexpr float kLeastVisible = 0.2F;

// Warps a box's four corners and returns their bounding box, unclipped.
Box to_network(const device::ImageWarp& warp, const Box& box);

// Maps a box in an image of this size to the network's input, without augmentation or clipping.
Box to_network(const spec::Preprocessing& preprocessing, Size image, const Box& box);

// As above, but clipped to what the network sees. Returns nothing for a box that lies outside it.
std::optional<Box> visible_part(const spec::Preprocessing& preprocessing, Size image,
                                const Box& box);

// Returns the labels that the network trains on: the boxes warped and clipped to the input, except
// those left narrower or shorter than one pixel or than min_bbox_*.
std::vector<LabelledBox> network_labels(const spec::Preprocessing& preprocessing,
                                        const device::ImageWarp& warp,
                                        std::span<const LabelledBox> boxes);

// Returns the labels that one part of a mosaic shows. Unlike network_labels(), it also drops a box
// of which less than kLeastVisible is left.
std::vector<LabelledBox> tile_labels(const spec::Preprocessing& preprocessing,
                                     const device::ImageWarp& warp,
                                     std::span<const LabelledBox> boxes, const Box& area);

// Returns a frame's labels in the network's input, clipped and filtered but not augmented.
std::vector<LabelledBox> network_labels(const spec::Preprocessing& preprocessing,
                                        const data::Frame& frame);

// Returns a frame's ground truth for evaluation. TAO's scoring uses network_labels(); exact scoring
// keeps every box that overlaps the input, however small.
std::vector<LabelledBox> scored_labels(const spec::Experiment& experiment,
                                       const data::Frame& frame);

// Returns the parts of a frame's ignored boxes that lie in the network's input, for evaluation.
std::vector<IgnoredBox> visible_ignored_boxes(const spec::Preprocessing& preprocessing,
                                              const data::Frame& frame);

// Counts, by cause, of the boxes that network_labels() drops when there is no augmentation.
struct LostBoxes {
  std::size_t total = 0;  // all boxes, including those that are kept
  std::size_t outside_image = 0;
  std::size_t cropped = 0;
  std::size_t too_small = 0;
};

// Counts the boxes that preprocessing drops, in `only_class` if it is given, else in all classes.
LostBoxes count_lost_boxes(const spec::Preprocessing& preprocessing,
                           std::span<const data::Frame> frames,
                           std::optional<int> only_class = std::nullopt);

// Logs a warning for each reason that preprocessing drops boxes, with the percentage lost.
void warn_about_lost_boxes(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                           data::Split split);

}  // namespace dnv2::loader
