#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace dnv2::model_io {

inline bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace dnv2::model_io
