// Cuts an image into overlapping tiles, and merges what is found in them.
#pragma once

#include <span>
#include <vector>

#include "base/geometry.h"
#include "detect/boxes/decoder.h"

namespace dnv2::detect {

// Returns tiles of at most `tile`, row by row, that cover the image. Neighbours overlap by at least
// a quarter of a side, so any object up to that size is whole in one of them.
std::vector<Region> cut_into_tiles(Size image, Size tile);

// Merges each tile's detections, which are in the tile's own pixels, into the image's. An object
// that several tiles see gets one box, even if none of them sees it whole. The result is grouped by
// class, in descending confidence.
std::vector<Detection> merge_tiles(std::span<const Region> tiles,
                                   std::span<const std::vector<Detection>> found);

}  // namespace dnv2::detect
