// The largest frame that a dataset may hold.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/files.h"

namespace dnv2::dataset {

inline constexpr int kMaxImageMegapixels = 128;
inline constexpr std::int64_t kMaxImagePixels = std::int64_t{kMaxImageMegapixels} * 1'000'000;
inline constexpr std::size_t kMaxBoxesPerFrame = 10'000;
inline constexpr std::size_t kMaxLabelFileBytes = 16 * kMebibyte;
inline constexpr std::size_t kMaxClassNameBytes = 255;

constexpr bool is_valid_image_size(std::int64_t width, std::int64_t height) {
  return width > 0 && height > 0 && width <= kMaxImagePixels / height;
}

}  // namespace dnv2::dataset
