// Finds the values that 16-bit images use. A thermal camera's may span a hundredth of the scale.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "base/pixel_range.h"

namespace dnv2::image {

using dnv2::PixelRange;

// Returns the range from the 0.1th to the 99.9th percentile of the values in an even sample of the
// 16-bit files among `images`, or nothing if there are none. Values of 0 and 65535 do not count,
// since they mark dead pixels and padding. Unreadable files are passed over.
std::optional<PixelRange> measure_pixel_range(std::span<const std::filesystem::path> images);

// The result of looking for 16-bit images that lose most of their contrast.
struct LostContrast {
  std::filesystem::path example;
  PixelRange in_use;  // the values that the images use, as measure_pixel_range() finds them
  int levels = 0;     // how many of the 256 levels those values are left with
};

// Checks a small sample of `images`, and returns a finding if the 16-bit ones are left with few
// levels when decode_image() reduces them by `range`.
std::optional<LostContrast> find_lost_contrast(std::span<const std::filesystem::path> images,
                                               std::optional<PixelRange> range);

}  // namespace dnv2::image
