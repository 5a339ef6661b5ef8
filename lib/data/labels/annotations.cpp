#include "data/labels/annotations.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/labels/limits.h"

namespace dnv2::data {

AnnotatedFrame upright(AnnotatedFrame frame) {
  const image::ImageInfo image{frame.size, frame.orientation};
  frame.size = image.upright_size();
  for (Object& object : frame.objects) object.box = image.to_upright(object.box);
  return frame;
}

void LabelDiagnostics::too_many_boxes(Location where) {
  error(std::move(where),
        fmt::format("more boxes than the limit of {} a frame; tile the image", kMaxBoxesPerFrame));
}

std::optional<Box> LabelDiagnostics::accept_box(const Corners& corners, std::optional<Size> image,
                                                const Location& where, const std::string& key) {
  const auto subject = [&] { return fmt::format("the box {:g}", fmt::join(corners, " ")); };
  if (!std::ranges::all_of(corners, [](double value) { return std::abs(value) < 1e9; })) {
    error(where, subject() + " is not made of pixel coordinates");
    return std::nullopt;
  }

  // As in TAO, a box must have an area once truncated to integers, but is stored untruncated.
  std::array<int, 4> whole{};
  std::ranges::transform(corners, whole.begin(), [](double x) { return static_cast<int>(x); });
  if (whole[0] >= whole[2] || whole[1] >= whole[3]) {
    skipped_boxes_[key] = whole;
    warn_once(where, "{} is skipped: in whole pixels it has no area, or its corners are swapped",
              subject());
    return std::nullopt;
  }

  const auto [x1, y1, x2, y2] = corners;
  if (image && (x1 >= image->width || y1 >= image->height || x2 <= 0 || y2 <= 0)) {
    warn_once(where, "{} lies outside the {}x{} image; was the image resized without its labels?",
              subject(), image->width, image->height);
  }
  return Box{static_cast<float>(x1), static_cast<float>(y1), static_cast<float>(x2),
             static_cast<float>(y2)};
}

}  // namespace dnv2::data
