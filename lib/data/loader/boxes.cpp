#include "data/loader/boxes.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/log.h"
#include "data/loader/augmentation.h"

namespace dnv2::loader {
namespace {

// Returns a warp that only preprocesses, for mapping boxes. Its canvas size does not affect them.
device::ImageWarp unaugmented_warp(const spec::Preprocessing& preprocessing, Size image) {
  return make_warp({.preprocessing = preprocessing}, image, /*canvas=*/image);
}

Box on_canvas(const device::ImageWarp& warp, const Box& box) {
  const auto x = [&](double value) { return value * warp.content.width / warp.stored.width; };
  const auto y = [&](double value) { return value * warp.content.height / warp.stored.height; };
  return {static_cast<float>(x(box.x1)), static_cast<float>(y(box.y1)),
          static_cast<float>(x(box.x2)), static_cast<float>(y(box.y2))};
}

bool is_at_least(const Box& box, float width, float height) {
  return box.width() >= width && box.height() >= height;
}

std::optional<Box> network_label(const spec::Preprocessing& preprocessing,
                                 const device::ImageWarp& warp, const Box& box, const Box& area) {
  if (!is_at_least(on_canvas(warp, box), 1, 1)) return std::nullopt;
  // Slivers left by clipping are dropped too: the rasterizer would give them very long ellipses.
  const Box visible = to_network(warp, box).clipped_to(area);
  if (!is_at_least(visible, std::max(preprocessing.min_bbox_width, 1.0F),
                   std::max(preprocessing.min_bbox_height, 1.0F))) {
    return std::nullopt;
  }
  return visible;
}

bool is_outside(const Box& box, Size image) {
  return box.x2 <= 0 || box.y2 <= 0 || box.x1 >= image.width || box.y1 >= image.height;
}

std::string_view remedy_for_cropping(const spec::Preprocessing& preprocessing) {
  if (preprocessing.resize_to) return "enlarge it, or lower output_image_min or output_image_max";
  if (preprocessing.auto_resize)
    return "check crop_* and scale_*, which act after enable_auto_resize";
  return "set enable_auto_resize: true to fit whole images into it";
}

}  // namespace

Box to_network(const device::ImageWarp& warp, const Box& box) {
  const auto& [across, down, origin] = warp.to_canvas;
  const double determinant = double{across[0]} * down[1] - double{across[1]} * down[0];
  const Box placed = on_canvas(warp, box);
  std::array<float, 4> xs{};
  std::array<float, 4> ys{};
  for (int corner = 0; corner < 4; ++corner) {
    const double x = double{corner % 2 == 0 ? placed.x1 : placed.x2} - origin[0];
    const double y = double{corner < 2 ? placed.y1 : placed.y2} - origin[1];
    xs[corner] = static_cast<float>((x * down[1] - y * down[0]) / determinant);
    ys[corner] = static_cast<float>((y * across[0] - x * across[1]) / determinant);
  }
  return {std::ranges::min(xs), std::ranges::min(ys), std::ranges::max(xs), std::ranges::max(ys)};
}

Box to_network(const spec::Preprocessing& preprocessing, Size image, const Box& box) {
  return to_network(unaugmented_warp(preprocessing, image), box);
}

std::optional<Box> visible_part(const spec::Preprocessing& preprocessing, Size image,
                                const Box& box) {
  const Box visible =
      to_network(preprocessing, image, box).clipped_to(view_size(preprocessing, image));
  return visible.area() > 0 ? std::optional(visible) : std::nullopt;
}

std::vector<LabelledBox> network_labels(const spec::Preprocessing& preprocessing,
                                        const device::ImageWarp& warp,
                                        std::span<const LabelledBox> boxes) {
  std::vector<LabelledBox> labels;
  for (const auto& [class_index, box] : boxes) {
    if (const std::optional<Box> label =
            network_label(preprocessing, warp, box, Box::covering(preprocessing.output_size))) {
      labels.push_back({class_index, *label});
    }
  }
  return labels;
}

std::vector<LabelledBox> network_labels(const spec::Preprocessing& preprocessing,
                                        const data::Frame& frame) {
  return network_labels(preprocessing, unaugmented_warp(preprocessing, frame.size), frame.boxes);
}

std::vector<LabelledBox> tile_labels(const spec::Preprocessing& preprocessing,
                                     const device::ImageWarp& warp,
                                     std::span<const LabelledBox> boxes, const Box& area) {
  std::vector<LabelledBox> labels;
  for (const auto& [class_index, box] : boxes) {
    const std::optional<Box> label = network_label(preprocessing, warp, box, area);
    if (label && label->area() >= kLeastVisible * to_network(warp, box).area()) {
      labels.push_back({class_index, *label});
    }
  }
  return labels;
}

std::vector<LabelledBox> scored_labels(const spec::Experiment& experiment,
                                       const data::Frame& frame) {
  const spec::Preprocessing& preprocessing = experiment.augmentation.preprocessing;
  if (!experiment.evaluation.is_exact && !preprocessing.tiles)
    return network_labels(preprocessing, frame);
  const Size view = view_size(preprocessing, frame.size);
  const device::ImageWarp warp = unaugmented_warp(preprocessing, frame.size);
  std::vector<LabelledBox> labels;
  for (const auto& [class_index, box] : frame.boxes) {
    const Box visible = to_network(warp, box).clipped_to(view);
    if (visible.width() > 0 && visible.height() > 0) labels.push_back({class_index, visible});
  }
  return labels;
}

std::vector<IgnoredBox> visible_ignored_boxes(const spec::Preprocessing& preprocessing,
                                              const data::Frame& frame) {
  std::vector<IgnoredBox> visible;
  for (const auto& [class_index, box, is_crowd] : frame.ignored) {
    if (const auto part = visible_part(preprocessing, frame.size, box)) {
      visible.push_back({class_index, *part, is_crowd});
    }
  }
  return visible;
}

LostBoxes count_lost_boxes(const spec::Preprocessing& preprocessing,
                           std::span<const data::Frame> frames, std::optional<int> only_class) {
  LostBoxes lost;
  for (const data::Frame& frame : frames) {
    const device::ImageWarp warp = unaugmented_warp(preprocessing, frame.size);
    const Size view = view_size(preprocessing, frame.size);
    for (const auto& [class_index, box] : frame.boxes) {
      if (only_class && class_index != only_class) continue;
      ++lost.total;
      if (network_label(preprocessing, warp, box, Box::covering(view))) continue;
      if (is_outside(box, frame.size)) {
        ++lost.outside_image;
      } else if (is_outside(to_network(warp, box), view)) {
        ++lost.cropped;
      } else {
        ++lost.too_small;
      }
    }
  }
  return lost;
}

void warn_about_lost_boxes(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                           data::Split split) {
  const spec::Preprocessing& preprocessing = experiment.augmentation.preprocessing;
  const Location where = experiment.source.locate("augmentation_config.preprocessing");
  const LostBoxes lost = count_lost_boxes(preprocessing, frames);
  const auto warn = [&](std::size_t count, const std::string& cause) {
    if (count == 0) return;
    log::warning("{}: {} of the {} {} boxes ({:.3g}%) are lost {}", where.text(), count, lost.total,
                 data::split_name(split), 100.0 * count / lost.total, cause);
  };
  const Size input = preprocessing.output_size;
  warn(lost.cropped, fmt::format("to cropping: they lie outside the {}x{} input; {}", input.width,
                                 input.height, remedy_for_cropping(preprocessing)));
  warn(lost.outside_image,
       "for lying outside their image; were the images resized without their labels?");
  if (split == data::Split::kValidation && experiment.evaluation.is_exact) return;
  warn(lost.too_small,
       "for being smaller in the input than min_bbox_width, min_bbox_height or one pixel");
}

}  // namespace dnv2::loader
