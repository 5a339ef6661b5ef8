// Limits on the labels of one frame.
#pragma once

#include <cstddef>

#include "base/files.h"

namespace dnv2::data {

inline constexpr std::size_t kMaxBoxesPerFrame = 10'000;
inline constexpr std::size_t kMaxLabelFileBytes = 16 * kMebibyte;
inline constexpr std::size_t kMaxClassNameBytes = 255;

}  // namespace dnv2::data
