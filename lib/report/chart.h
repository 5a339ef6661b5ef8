// Line charts as inline SVG. page.css gives them their colours.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/geometry.h"

namespace dnv2::report {

inline constexpr Size kCurveSize{340, 210};

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  std::string style;  // the line's CSS class in page.css
  std::vector<Point> points;
};

// Returns one figure of each epoch that has it, times `factor`.
Series series_of(std::string style, const auto& epochs, auto figure, double factor = 1) {
  Series line{std::move(style)};
  for (const auto& record : epochs) {
    const std::optional<double> value = record.*figure;
    if (value) line.points.push_back({static_cast<double>(record.epoch), factor * *value});
  }
  return line;
}

// A chart's axis, which spans from its first tick to its last.
struct Axis {
  std::vector<double> ticks;
  bool is_logarithmic = false;
};

// Returns a linear axis from 0 to `greatest`, with ticks at round whole numbers.
Axis counting_axis(int greatest);

// Returns a logarithmic axis that covers the series' finite, positive values.
Axis logarithmic_axis(std::span<const Series> series);

// Returns an SVG line chart. Skips points that the axes cannot show, and subsamples long series.
std::string draw_chart(std::string_view title, Size size, const Axis& across, const Axis& up,
                       std::span<const Series> series);

}  // namespace dnv2::report
