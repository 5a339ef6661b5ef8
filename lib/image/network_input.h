// Converts an image to the network's input bytes, exactly as TAO's inference does.
#pragma once

#include <cstdint>
#include <vector>

#include "image/image_files.h"

namespace dnv2::image {

// Resizes the image to `content` with Pillow's Lanczos filter, pads it to `input` with black at the
// right and bottom, and converts it to grey if `channels` is 1. The result is
// [row][column][channel]; the network divides it by 255.
std::vector<std::uint8_t> to_network_input(RgbImage image, Size content, Size input, int channels);

}  // namespace dnv2::image
