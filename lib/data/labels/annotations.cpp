#include "data/labels/annotations.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/labels/label_text.h"
#include "data/labels/limits.h"

namespace dnv2::data {

AnnotatedFrame upright(AnnotatedFrame frame) {
  const image::ImageInfo image{frame.size, frame.orientation};
  frame.size = image.upright_size();
  for (Object& object : frame.objects) object.box = image.to_upright(object.box);
  return frame;
}

AnnotatedFrame& LabelList::add_image(const std::string& name) {
  std::filesystem::path path = name;
  AnnotatedFrame& frame = frames.emplace_back();
  if (path.extension().native().size() > 1) {
    frame.extension = path.extension().string().substr(1);
    path.replace_extension();
  }
  frame.id = path;
  return frame;
}

std::string image_name(const AnnotatedFrame& frame) {
  return frame.extension.empty() ? frame.id : frame.id + '.' + frame.extension;
}

void LabelDiagnostics::too_many_boxes(Location where) {
  error(std::move(where),
        fmt::format("more boxes than the limit of {} a frame; tile the image", kMaxBoxesPerFrame));
}

std::optional<Object> LabelDiagnostics::accept(std::string_view spelling, const Corners& corners,
                                               std::optional<Size> image, const Location& where,
                                               const std::string& key) {
  const std::string name = class_name(spelling);
  const auto subject = [&] { return fmt::format("the box {:g}", fmt::join(corners, " ")); };
  if (!std::ranges::all_of(corners, [](double value) { return std::abs(value) < 1e9; })) {
    error(where, subject() + " is not made of pixel coordinates");
    return std::nullopt;
  }
  const auto [x1, y1, x2, y2] = corners;
  if (x1 >= 0 && y1 >= 0 && x1 < x2 && y1 < y2 && x2 <= 1 && y2 <= 1 && (x2 - x1) * (y2 - y1) < 1) {
    error(where, subject() +
                     " looks like fractions of the image, but pixels are expected; multiply by its "
                     "width and height");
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

  if (image && (x1 >= image->width || y1 >= image->height || x2 <= 0 || y2 <= 0)) {
    warn_once(where, "{} lies outside the {}x{} image; was the image resized without its labels?",
              subject(), image->width, image->height);
  }
  const Box box{static_cast<float>(x1), static_cast<float>(y1), static_cast<float>(x2),
                static_cast<float>(y2)};
  return Object{.name = without_spaces(name), .box = box, .spelling = name};
}

Object* LabelDiagnostics::add_object(AnnotatedFrame& frame, std::string_view spelling,
                                     const Corners& corners, const Location& where) {
  if (frame.objects.size() == kMaxBoxesPerFrame) {
    throw InputError("more boxes than the limit of {} a frame; tile the image", kMaxBoxesPerFrame);
  }
  const std::optional<Size> size = frame.size.area() > 0 ? frame.size : std::optional<Size>();
  std::optional<Object> object = accept(spelling, corners, size, where, where.text());
  return object ? &frame.objects.emplace_back(std::move(*object)) : nullptr;
}

}  // namespace dnv2::data
