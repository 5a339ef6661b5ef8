#include "detect/targets/loss_mask.h"

#include <algorithm>
#include <cmath>
#include <variant>

namespace dnv2::detect {
namespace {

// A cell is sampled on a 5x5 lattice, and a box masks it if the box contains any sample.
constexpr int kMaskSamplesAcross = 5;

struct CellRange {
  int begin = 0;
  int end = 0;
};

// Returns the cells along one axis that have a sample between the pixels `start` and `end`.
CellRange cells_under(float start, float end, int pixels, int cells) {
  if (std::isnan(start) || std::isnan(end)) return {};  // augmenting a huge box can yield NaN
  const double samples = 1.0 * cells * kMaskSamplesAcross;
  const auto first_sample_from = [&](double pixel) {
    return static_cast<int>(std::clamp(std::ceil(pixel * samples / pixels - 0.5), 0.0, samples));
  };
  const int first = first_sample_from(start);
  const int past = first_sample_from(end);
  if (first >= past) return {};
  return {first / kMaskSamplesAcross, divide_up(past, kMaskSamplesAcross)};
}

// Calls `visit` for each of one class's cells that a box masks.
void for_cells_under(const Box& box, int class_index, Size input, Size grid,
                     std::span<device::CellTarget> targets, const auto& visit) {
  const CellRange rows = cells_under(box.y1, box.y2, input.height, grid.height);
  const CellRange columns = cells_under(box.x1, box.x2, input.width, grid.width);
  for (int row = rows.begin; row < rows.end; ++row) {
    for (int column = columns.begin; column < columns.end; ++column) {
      visit(targets[(class_index * grid.height + row) * grid.width + column]);
    }
  }
}

struct SelectsOwnBox {
  Box box;

  bool operator()(const spec::SizeFilter& size) const {
    return box.width() >= size.min_width && box.width() <= size.max_width &&
           box.height() >= size.min_height && box.height() <= size.max_height;
  }
  bool operator()(const spec::WindowFilter& filter) const {
    const Box& window = filter.window;
    return box.x1 < window.x2 && box.x2 > window.x1 && box.y1 < window.y2 && box.y2 > window.y1;
  }
  // A filter by name matches no label: the boxes that it selects reach mask() as `regions`.
  bool operator()(const spec::NameFilter&) const { return false; }
};

}  // namespace

LossMasker::LossMasker(const spec::Experiment& experiment, Size grid)
    : input_(experiment.augmentation.preprocessing.output_size),
      grid_(grid),
      masks_(experiment.loss_masks) {}

void LossMasker::mask(std::span<const LabelledBox> labels,
                      std::span<const spec::MaskRegion> regions, float weight,
                      std::span<device::CellTarget> targets) const {
  for (device::CellTarget& cell : targets) cell.coverage_mask = cell.box_mask = weight;

  for (const spec::MaskRule& rule : masks_.rules) {
    for (const auto& [class_index, box] : labels) {
      if (std::ranges::count(rule.classes, class_index) > 0 &&
          std::visit(SelectsOwnBox{box}, rule.filter)) {
        cover(box, rule, class_index, weight, targets);
      }
    }
  }
  for (const spec::MaskRegion& region : regions) {
    const spec::MaskRule& rule = masks_.rules.at(region.rule);
    for (const int class_index : rule.classes)
      cover(region.box, rule, class_index, weight, targets);
  }
}

void LossMasker::ignore(const IgnoredBox& ignored, std::span<device::CellTarget> targets) const {
  for_cells_under(ignored.box, ignored.class_index, input_, grid_, targets,
                  [](device::CellTarget& cell) {
                    if (cell.coverage == 0) cell.coverage_mask = cell.box_mask = 0;
                  });
}

void LossMasker::cover(const Box& box, const spec::MaskRule& rule, int class_index, float weight,
                       std::span<device::CellTarget> targets) const {
  for_cells_under(box, class_index, input_, grid_, targets, [&](device::CellTarget& cell) {
    if (masks_.preserve_ground_truth && cell.coverage > 0) return;
    if (rule.masks_cov) cell.coverage_mask = weight * masks_.multiplier;
    if (rule.masks_bbox) cell.box_mask = weight * masks_.multiplier;
  });
}

}  // namespace dnv2::detect
