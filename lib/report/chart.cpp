#include "report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>

#include "report/html.h"

namespace dnv2::report {
namespace {

constexpr int kMostIntervals = 6;
constexpr std::size_t kMostPoints = 500;
constexpr std::size_t kMostDots = 20;

// Returns element `rung` of the sequence ..., 0.5, 1, 2, 5, 10, ..., in which element 0 is 1.
double round_number(int rung) {
  constexpr std::array kMantissas = {1.0, 2.0, 5.0};
  const int decade = static_cast<int>(std::floor(rung / 3.0));
  return kMantissas.at(rung - 3 * decade) * std::pow(10, decade);
}

// Returns a value's position on an axis, from 0 at the first tick to 1 at the last.
double position_on(const Axis& axis, double value) {
  const auto scaled = [&](double number) {
    return axis.is_logarithmic ? std::log(number) : number;
  };
  const double first = scaled(axis.ticks.front());
  return (scaled(value) - first) / (scaled(axis.ticks.back()) - first);
}

class Plot {
 public:
  Plot(Size size, const Axis& across, const Axis& up)
      : across_(across),
        up_(up),
        area_{up.is_logarithmic ? 50.0F : 30.0F, 8, size.width - 14.0F, size.height - 22.0F} {}

  std::string grid() const {
    std::string svg;
    for (const double tick : up_.ticks) {
      svg += fmt::format(
          R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text class="up" x="{3}" y="{1:.1f}">{4:g}</text>)",
          area_.x1, y(tick), area_.x2, area_.x1 - 6, tick);
    }
    for (const double tick : across_.ticks) {
      svg += fmt::format(R"(<text x="{:.1f}" y="{}">{:g}</text>)", x(tick), area_.y2 + 16, tick);
    }
    return svg;
  }

  std::string line(const Series& series) const {
    const std::size_t count = series.points.size();
    const std::size_t stride = divide_up(count, kMostPoints);
    std::string points;
    std::string dots;
    for (std::size_t index = 0; index < count; ++index) {
      const Point at{x(series.points[index].x), y(series.points[index].y)};
      if ((count - 1 - index) % stride != 0 || !std::isfinite(at.y)) continue;
      points += fmt::format("{:.1f},{:.1f} ", at.x, at.y);
      if (count <= kMostDots) {
        dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"/>)", at.x, at.y);
      }
    }
    return fmt::format(R"(<g class="{}"><polyline points="{}"/>{}</g>)", series.style, points,
                       dots);
  }

 private:
  double x(double value) const { return area_.x1 + area_.width() * position_on(across_, value); }
  double y(double value) const { return area_.y2 - area_.height() * position_on(up_, value); }

  const Axis& across_;
  const Axis& up_;
  Box area_;
};

}  // namespace

Axis counting_axis(int greatest) {
  int rung = 0;
  while (round_number(rung) * kMostIntervals < greatest) ++rung;
  const double step = round_number(rung);
  Axis axis{{0}};
  // Omit a round tick that would be too close to the final one.
  while (axis.ticks.back() + 1.5 * step <= greatest) axis.ticks.push_back(axis.ticks.back() + step);
  axis.ticks.push_back(greatest);
  return axis;
}

Axis logarithmic_axis(std::span<const Series> series) {
  double least = std::numeric_limits<double>::infinity();
  double greatest = 0;
  for (const Series& line : series) {
    for (const Point& point : line.points) {
      if (!std::isfinite(point.y) || point.y <= 0) continue;
      least = std::min(least, point.y);
      greatest = std::max(greatest, point.y);
    }
  }
  if (greatest == 0) least = greatest = 1;

  // Wide ranges get ticks at whole decades.
  const double decades = std::log10(greatest) - std::log10(least);
  const int stride =
      3 * decades < kMostIntervals - 1 ? 1 : 3 * static_cast<int>(1 + decades / kMostIntervals);
  int rung = 3 * static_cast<int>(std::floor(std::log10(least)));
  while (round_number(rung + stride) <= least) rung += stride;
  Axis axis{.ticks = {round_number(rung)}, .is_logarithmic = true};
  do {
    rung += stride;
    axis.ticks.push_back(round_number(rung));
  } while (axis.ticks.back() * 1.001 < greatest);
  return axis;
}

std::string draw_chart(std::string_view title, Size size, const Axis& across, const Axis& up,
                       std::span<const Series> series) {
  const Plot plot(size, across, up);
  std::string svg =
      fmt::format(R"(<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{})",
                  size.width, size.height, html_text(title), plot.grid());
  for (const Series& line : series) svg += plot.line(line);
  return svg + "</svg>";
}

}  // namespace dnv2::report
