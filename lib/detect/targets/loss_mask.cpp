#include "detect/targets/loss_mask.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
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
  // A filter by name matches no label: the boxes that it selects reach add_masks() as `regions`.
  bool operator()(const spec::NameFilter&) const { return false; }
};

}  // namespace

LossMasker::LossMasker(const spec::Experiment& experiment, Size grid)
    : input_(experiment.augmentation.preprocessing.output_size),
      grid_(grid),
      masks_(experiment.loss_masks) {}

void LossMasker::add_masks(const MaskSources& frame,
                           std::vector<device::MaskedCells>& masks) const {
  const auto add = [&](const Box& box, device::MaskedCells mask) {
    const Box shown = box.clipped_to(frame.area);
    const CellRange columns = cells_under(shown.x1, shown.x2, input_.width, grid_.width);
    const CellRange rows = cells_under(shown.y1, shown.y2, input_.height, grid_.height);
    std::tie(mask.left, mask.right) = std::pair(columns.begin, columns.end);
    std::tie(mask.top, mask.bottom) = std::pair(rows.begin, rows.end);
    if (!mask.is_empty()) masks.push_back(mask);
  };
  const auto add_by_rule = [&](const Box& box, const spec::MaskRule& rule, int class_index) {
    add(box, {.class_index = class_index,
              .factor = frame.weight * masks_.multiplier,
              .masks_coverage = rule.masks_cov,
              .masks_box = rule.masks_bbox,
              .spares_objects = masks_.preserve_ground_truth});
  };

  if (frame.weight != 1) add(frame.area, {.factor = frame.weight});
  for (const spec::MaskRule& rule : masks_.rules) {
    for (const auto& [class_index, box] : frame.labels) {
      if (std::ranges::count(rule.classes, class_index) > 0 &&
          std::visit(SelectsOwnBox{box}, rule.filter)) {
        add_by_rule(box, rule, class_index);
      }
    }
  }
  for (const spec::MaskRegion& region : frame.regions) {
    const spec::MaskRule& rule = masks_.rules.at(region.rule);
    for (const int class_index : rule.classes) add_by_rule(region.box, rule, class_index);
  }
  for (const IgnoredBox& ignored : frame.ignored) {
    add(ignored.box, {.class_index = ignored.class_index, .spares_objects = true});
  }
}

int LossMasker::most_masks(const MaskSources& frame) const {
  std::size_t count = (frame.weight != 1 ? 1 : 0) + frame.ignored.size();
  for (const spec::MaskRule& rule : masks_.rules) {
    if (!std::holds_alternative<spec::NameFilter>(rule.filter)) count += frame.labels.size();
  }
  for (const spec::MaskRegion& region : frame.regions) {
    count += masks_.rules.at(region.rule).classes.size();
  }
  return static_cast<int>(count);
}

void apply_masks(std::span<const device::MaskedCells> masks, Size grid,
                 std::span<device::CellTarget> targets) {
  for (int line = 0; line < std::ssize(targets) / grid.width; ++line) {
    for (const device::MaskedCells& mask : masks) {
      mask.apply(line / grid.height, line % grid.height, &targets[line * grid.width]);
    }
  }
}

}  // namespace dnv2::detect
