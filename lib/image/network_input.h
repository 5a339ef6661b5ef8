// From an image to the bytes that the network is given, exactly as TAO's inference makes them.
#pragma once

#include <cstdint>
#include <vector>

#include "image/image_files.h"

namespace dnv2::image {

// Resizes the image to `content` with Pillow's Lanczos filter, pads it with black at the right and
// the bottom and, for one channel, takes its luma.
// The result is [row][column][channel]; the network divides it by 255.
std::vector<std::uint8_t> to_network_input(RgbImage image, Size content, Size input, int channels);

}  // namespace dnv2::image
