// Crops of the input's size, on which a network trains if it is to see large images in tiles.
#pragma once

#include <optional>

#include "base/geometry.h"
#include "base/random.h"
#include "data/records/split.h"

namespace dnv2::loader {

struct Crop {
  Region region;     // in pixels of the whole frame
  data::Frame part;  // the region as a frame of its own, with the labels that it shows
};

// Returns the size of a frame's crops.
Size crop_size(Size frame, Size input);

// Draws a crop that shows `focus` anywhere within it, or else any crop.
Crop draw_crop(const data::Frame& frame, Size input, const std::optional<Box>& focus,
               Random& random);

// Draws one of a frame's objects, or now and then none, so that the background is learnt too.
std::optional<Box> draw_focus(const data::Frame& frame, Random& random);

}  // namespace dnv2::loader
