// TAO's two measures of intersection over union.
#pragma once

#include <algorithm>

#include "base/geometry.h"

namespace dnv2::detect {

// Returns the IoU in continuous coordinates. A box with no area overlaps nothing, not even itself.
inline float area_iou(const Box& a, const Box& b) {
  constexpr float kGuard = 1e-5F;
  const float width = std::max(std::min(a.x2, b.x2) - std::max(a.x1, b.x1), 0.0F);
  const float height = std::max(std::min(a.y2, b.y2) - std::max(a.y1, b.y1), 0.0F);
  const float shared = width * height;
  return shared / (a.width() * a.height() + b.width() * b.height() - shared + kGuard);
}

// Returns the IoU in inclusive pixel coordinates, as in Pascal VOC: every length is greater by 1.
inline double pixel_iou(const Box& a, const Box& b) {
  const double width = std::max(std::min(a.x2, b.x2) - std::max(a.x1, b.x1) + 1.0, 0.0);
  const double height = std::max(std::min(a.y2, b.y2) - std::max(a.y1, b.y1) + 1.0, 0.0);
  const double shared = width * height;
  const auto pixels = [](const Box& box) { return (box.width() + 1.0) * (box.height() + 1.0); };
  return shared / (pixels(a) + pixels(b) - shared);
}

}  // namespace dnv2::detect
