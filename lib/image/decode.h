// Decodes image files as they are stored, for the other files of this module.
#pragma once

#include <opencv2/core.hpp>

#include <filesystem>
#include <optional>

#include "base/pixel_range.h"
#include "image/header.h"

namespace dnv2::image {

[[noreturn]] void throw_damaged_image(const std::filesystem::path& path);

// Returns a file's header. Throws InputError unless it is of an image that may be decoded.
ImageHeader read_image_header(const std::filesystem::path& path);

// Decodes an image as RGB, or as grey if `channels` is 1, in the bit depth of its header.
cv::Mat decode_in_full_depth(const std::filesystem::path& path, const ImageHeader& header,
                             int channels);

// Decodes an image to 8 bits, into `image`'s existing buffer if that has the right size and type.
// 16-bit values are mapped by `range` or, without one, keep their high byte.
void decode_file(const std::filesystem::path& path, const ImageHeader& header, int channels,
                 std::optional<PixelRange> range, cv::Mat& image);

}  // namespace dnv2::image
