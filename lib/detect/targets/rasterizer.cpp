#include "detect/targets/rasterizer.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/error.h"

namespace dnv2::detect {
namespace {

constexpr int kSamplesAcross = 4;        // a cell is sampled on a 4x4 lattice
constexpr float kSmallestExtent = 0.1F;  // lower bound on a radius or a box's side, in cells

using SquaredOffsets = std::array<float, kSamplesAcross>;

// A box's extent along one axis. Positions are in cells.
struct Extent {
  Extent(float first_pixel, float last_pixel, float cells_per_pixel, float center_fraction,
         float radius_fraction)
      : start(first_pixel * cells_per_pixel),
        end(last_pixel * cells_per_pixel),
        pixels(last_pixel - first_pixel),
        center(start + center_fraction * (end - start)),
        room(std::min(center - start, end - center)),
        radius(std::max(radius_fraction * room, kSmallestExtent)) {}

  float deadzone(float fraction) const {
    return std::max(radius, (1 - fraction) * radius + fraction * room);
  }

  // Returns the index of the cell at `offset` from the centre, clamped to the grid.
  int cell_at(float offset, int cells) const {
    return static_cast<int>(std::clamp(center + offset, 0.0F, static_cast<float>(cells - 1)));
  }

  // Returns the squared distances from the ellipse's centre to a cell's sample points, in `unit`s.
  SquaredOffsets squared_offsets(int cell, float unit) const {
    SquaredOffsets squares{};
    for (int sample = 0; sample < kSamplesAcross; ++sample) {
      const float position = cell + (sample + 0.5F) / kSamplesAcross;
      const float offset = (position - center) / unit;
      squares[sample] = offset * offset;
    }
    return squares;
  }

  // Returns the regression targets: the encoded distances from a cell's corner to the two edges.
  std::array<float, 2> edges_from(int cell, spec::BoxCoding coding) const {
    const float length = end - start;
    const float fraction =
        (cell - start) * length / std::max(length * length, kSmallestExtent * kSmallestExtent);
    const float before = coding.offset + fraction * pixels;
    return {before / coding.scale, (pixels - before) / coding.scale};
  }

  float start;
  float end;
  float pixels;
  float center;
  float room;  // distance from the centre to the nearer edge
  float radius;
};

// Returns the fraction of a cell's samples that lie strictly inside an ellipse.
float fraction_inside(const SquaredOffsets& across, const SquaredOffsets& down) {
  int inside = 0;
  for (const float y : down) {
    for (const float x : across) inside += x + y < 1 ? 1 : 0;
  }
  return static_cast<float>(inside) / (kSamplesAcross * kSamplesAcross);
}

}  // namespace

Rasterizer::Rasterizer(const spec::Experiment& experiment, Size grid)
    : input_(experiment.augmentation.preprocessing.output_size),
      grid_(grid),
      coding_(experiment.model.box_coding),
      deadzone_radius_(experiment.deadzone_radius) {
  for (const spec::TargetClass& target : experiment.classes) ellipses_.push_back(target.ellipse);
}

void Rasterizer::rasterize(std::span<const LabelledBox> boxes,
                           std::span<device::CellTarget> targets) const {
  const auto cells = static_cast<std::size_t>(grid_.area());
  if (targets.size() != ellipses_.size() * cells) {
    throw Error("{} classes on a {}x{} grid need {} targets, not {}", ellipses_.size(), grid_.width,
                grid_.height, ellipses_.size() * cells, targets.size());
  }
  std::ranges::fill(targets, device::CellTarget{});

  std::vector<LabelledBox> far_to_near(boxes.begin(), boxes.end());
  std::ranges::stable_sort(far_to_near, {}, [](const LabelledBox& label) { return label.box.y2; });
  for (const LabelledBox& label : far_to_near) {
    draw(label, targets.subspan(label.class_index * cells, cells));
  }
}

void Rasterizer::draw(const LabelledBox& label, std::span<device::CellTarget> class_targets) const {
  const spec::CoverageEllipse& ellipse = ellipses_.at(label.class_index);
  const Box& box = label.box;
  Extent x(box.x1, box.x2, static_cast<float>(grid_.width) / input_.width, ellipse.center_x,
           ellipse.radius_x);
  Extent y(box.y1, box.y2, static_cast<float>(grid_.height) / input_.height, ellipse.center_y,
           ellipse.radius_y);
  if (ellipse.keeps_shape) {
    // Scale both radii alike to reach the minimum radius. A thin box's ellipse may then outgrow it.
    const float growth = std::max(1.0F, ellipse.min_radius / std::min(x.radius, y.radius));
    x.radius *= growth;
    y.radius *= growth;
  } else {
    x.radius = std::max(x.radius, ellipse.min_radius);
    y.radius = std::max(y.radius, ellipse.min_radius);
  }
  const float area = std::max(4 * x.radius * y.radius, 1.0F);

  // Visit only the cells around the dead zone, a wider ellipse that contains the coverage ellipse.
  const float dead_x = x.deadzone(deadzone_radius_);
  const float dead_y = y.deadzone(deadzone_radius_);
  const int last_row = y.cell_at(dead_y, grid_.height);
  const int last_column = x.cell_at(dead_x, grid_.width);
  for (int row = y.cell_at(-dead_y, grid_.height); row <= last_row; ++row) {
    const SquaredOffsets dead_down = y.squared_offsets(row, dead_y);
    const SquaredOffsets down = y.squared_offsets(row, y.radius);
    const auto [top, bottom] = y.edges_from(row, coding_);
    for (int column = x.cell_at(-dead_x, grid_.width); column <= last_column; ++column) {
      device::CellTarget& cell = class_targets[row * grid_.width + column];
      const float dead = fraction_inside(x.squared_offsets(column, dead_x), dead_down);
      if (dead > 0 && dead >= cell.coverage) cell = {};

      const float coverage = fraction_inside(x.squared_offsets(column, x.radius), down);
      if (coverage > 0 && coverage >= cell.coverage) {
        const auto [left, right] = x.edges_from(column, coding_);
        cell = {coverage, coverage / area, {left, top, right, bottom}};
      }
    }
  }
}

}  // namespace dnv2::detect
