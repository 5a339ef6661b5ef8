// Bounding boxes of the other shapes that labelling programs draw.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "data/labels/annotations.h"

namespace dnv2::data {

using Corners = LabelDiagnostics::Corners;
using Point = std::array<double, 2>;  // x and y, with y pointing down

inline Point centre_of(const Corners& box) {
  return {(box[0] + box[2]) / 2, (box[1] + box[3]) / 2};
}

// Returns the bounds of a polygon. Throws InputError if it has no points.
inline Corners bounds_of(std::span<const Point> points) {
  if (points.empty()) throw InputError("the shape has no points");
  Corners bounds{points[0][0], points[0][1], points[0][0], points[0][1]};
  for (const auto& [x, y] : points) {
    if (std::isnan(x) || std::isnan(y)) throw InputError("a point of the shape is not a number");
    bounds = {std::min(bounds[0], x), std::min(bounds[1], y), std::max(bounds[2], x),
              std::max(bounds[3], y)};
  }
  return bounds;
}

// Returns the bounds of a box after it is turned clockwise about `pivot`.
inline Corners turned_bounds(const Corners& box, double degrees, const Point& pivot) {
  if (degrees == 0) return box;
  const double sine = std::sin(degrees * std::numbers::pi / 180);
  const double cosine = std::cos(degrees * std::numbers::pi / 180);
  const auto turned = [&](double x, double y) {
    return Point{pivot[0] + (x - pivot[0]) * cosine - (y - pivot[1]) * sine,
                 pivot[1] + (x - pivot[0]) * sine + (y - pivot[1]) * cosine};
  };
  const auto [x1, y1, x2, y2] = box;
  return bounds_of(std::array{turned(x1, y1), turned(x2, y1), turned(x2, y2), turned(x1, y2)});
}

// Returns the bounds of an ellipse that is turned about its centre.
inline Corners ellipse_bounds(const Point& centre, const Point& radii, double degrees) {
  const double sine = std::sin(degrees * std::numbers::pi / 180);
  const double cosine = std::cos(degrees * std::numbers::pi / 180);
  const double across = std::hypot(radii[0] * cosine, radii[1] * sine);
  const double down = std::hypot(radii[0] * sine, radii[1] * cosine);
  return {centre[0] - across, centre[1] - down, centre[0] + across, centre[1] + down};
}

}  // namespace dnv2::data
