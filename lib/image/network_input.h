// Converts an image to the network's input bytes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/image_files.h"

namespace dnv2::image {

enum class Filter {
  kLanczos,   // Pillow's, exactly as in TAO's inference
  kBilinear,  // OpenCV's, which like DeepStream's does not smooth an image that it shrinks
};

// Resizes interleaved pixels with Filter::kBilinear. `result` must have exactly the new size.
void resize_bilinearly(std::span<const std::uint8_t> pixels, Size size, int channels, Size new_size,
                       std::span<std::uint8_t> result);

// Copies a region of interleaved pixels into the top left corner of `result`, whose rows have
// `result_width` pixels.
void copy_region(std::span<const std::uint8_t> pixels, Size size, int channels, Region region,
                 std::span<std::uint8_t> result, int result_width);

// Resizes the image to `content`, pads it to `input` with black at the
// right and bottom, and converts it to grey if `channels` is 1. The result is
// [row][column][channel]; the network divides it by 255.
std::vector<std::uint8_t> to_network_input(RgbImage image, Size content, Size input, int channels,
                                           Filter filter = Filter::kLanczos);

}  // namespace dnv2::image
