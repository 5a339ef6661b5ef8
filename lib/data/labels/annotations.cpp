#include "data/labels/annotations.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "data/labels/limits.h"
#include "image/image.h"

namespace dnv2::data {

AnnotatedFrame upright(AnnotatedFrame frame) {
  const image::ImageInfo image{frame.size, frame.orientation};
  frame.size = image.upright_size();
  for (Object& object : frame.objects) object.box = image.to_upright(object.box);
  return frame;
}

void LabelDiagnostics::error(Location where, std::string message) {
  diagnostics_.error(std::move(where), std::move(message));
}

void LabelDiagnostics::too_many_boxes(Location where) {
  error(std::move(where),
        fmt::format("more boxes than the limit of {} a frame; tile the image", kMaxBoxesPerFrame));
}

void LabelDiagnostics::attempt(const Location& where, const std::function<void()>& read) {
  diagnostics_.attempt(where, read);
}

void LabelDiagnostics::note(WarningKind kind, const Location& where, std::string message) {
  Repeats& repeats = repeats_[kind];
  if (repeats.count++ == 0) repeats.first = {where, std::move(message)};
}

std::optional<Box> LabelDiagnostics::accept_box(const Corners& corners, std::optional<Size> image,
                                                const Location& where, const std::string& key) {
  const auto subject = [&] { return fmt::format("the box {:g}", fmt::join(corners, " ")); };
  if (!std::ranges::all_of(corners, [](double value) { return std::abs(value) < 1e9; })) {
    error(where, subject() + " is not made of pixel coordinates");
    return std::nullopt;
  }

  // As TAO does, judge the whole pixels but store the fractions.
  std::array<int, 4> whole{};
  std::ranges::transform(corners, whole.begin(), [](double x) { return static_cast<int>(x); });
  if (whole[0] >= whole[2] || whole[1] >= whole[3]) {
    skipped_boxes_[key] = whole;
    note(WarningKind::kEmptyBox, where,
         subject() + " is skipped: in whole pixels it has no area, or its corners are swapped");
    return std::nullopt;
  }

  const auto [x1, y1, x2, y2] = corners;
  if (image && (x1 >= image->width || y1 >= image->height || x2 <= 0 || y2 <= 0)) {
    note(WarningKind::kBoxOutsideImage, where,
         fmt::format("{} lies outside the {}x{} image; was the image resized without its labels?",
                     subject(), image->width, image->height));
  }
  return Box{static_cast<float>(x1), static_cast<float>(y1), static_cast<float>(x2),
             static_cast<float>(y2)};
}

void LabelDiagnostics::report() {
  for (auto& [kind, repeats] : std::exchange(repeats_, {})) {
    auto& [where, message] = repeats.first;
    if (repeats.count > 1) message += fmt::format(" (and {} more like it)", repeats.count - 1);
    diagnostics_.warning(where, message);
  }
  diagnostics_.report();
}

}  // namespace dnv2::data
