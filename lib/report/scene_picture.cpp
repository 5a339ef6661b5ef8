#include "report/scene_picture.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <ranges>

#include "base/liveness.h"
#include "image/encode.h"
#include "image/image_files.h"
#include "report/html.h"

namespace dnv2::report {
namespace {

constexpr double kMostPicturePixels = 200'000;
constexpr double kMostSuspectPixels = 200 * 200;
constexpr int kJpegQuality = 80;

std::string box_attributes(const Box& box) {
  return fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", box.x1, box.y1,
                     box.width(), box.height());
}

// Returns an SVG <image> of the part of a file that lies in `view`, where the whole lies at
// `whole`. It has at most `most_pixels`, were it to fill the view.
std::string embedded_image(const image::ImageFile& file, const Box& whole, const Box& view,
                           double most_pixels) {
  const Box seen = whole.clipped_to(view);
  const auto column = [&](float x) {
    return cvRound((x - whole.x1) / whole.width() * file.size.width);
  };
  const auto row = [&](float y) {
    return cvRound((y - whole.y1) / whole.height() * file.size.height);
  };
  const cv::Rect part =
      cv::Rect(cv::Point(column(seen.x1), row(seen.y1)), cv::Point(column(seen.x2), row(seen.y2))) &
      cv::Rect(0, 0, file.size.width, file.size.height);
  // `evaluate --detections` needs no images.
  if (part.empty() || !std::filesystem::exists(file.path)) return {};

  image::RgbImage source = image::read_rgb(file);
  const cv::Mat image(file.size.height, file.size.width, CV_8UC3, source.pixels.data());
  const double scale = std::min(std::sqrt(most_pixels / view.area()), 1.0);
  cv::Mat small;
  cv::resize(image(part), small, {cvCeil(seen.width() * scale), cvCeil(seen.height() * scale)}, 0,
             0, cv::INTER_AREA);
  const std::string jpeg =
      image::encode_image(small, ".jpg", {cv::IMWRITE_JPEG_QUALITY, kJpegQuality});
  note_progress();
  return fmt::format(R"(<image {} preserveAspectRatio="none" href="data:image/jpeg;base64,{}"/>)",
                     box_attributes(seen), absl::Base64Escape(jpeg));
}

std::string marked_box(const detect::MatchedBox& judged, std::string_view class_name,
                       float font_size) {
  using detect::Outcome;
  constexpr std::array kStyles = {"missed", "match", "false", "excluded"};
  const char* style = kStyles.at(static_cast<std::size_t>(judged.outcome));
  const bool is_detection =
      judged.outcome == Outcome::kMatch || judged.outcome == Outcome::kFalseAlarm;
  return fmt::format(
      R"(<g class="{0}"><title>{1}: {0}{2}</title><rect {3}/><text x="{4:.1f}" y="{5:.1f}">{1}</text></g>)",
      style, html_text(class_name), is_detection ? fmt::format(", {:.3g}", judged.confidence) : "",
      box_attributes(judged.box), judged.box.x1,
      std::max(judged.box.y1 - font_size / 4, font_size));
}

}  // namespace

std::string draw_scene(const spec::Experiment& experiment, const evaluation::Scene& scene,
                       std::span<const detect::MatchedBox> boxes) {
  const spec::Preprocessing& input = experiment.augmentation.preprocessing;
  const Size view = view_size(input, scene.image_size);
  const float font_size = std::sqrt(static_cast<float>(view.area())) / 30;
  const image::ImageFile file{scene.image_path, scene.image_size, scene.orientation,
                              input.pixel_range};
  std::string svg = fmt::format(
      R"(<svg class="scene" viewBox="0 0 {} {}" font-size="{:.1f}">{})", view.width, view.height,
      font_size, embedded_image(file, scene.placement, Box::covering(view), kMostPicturePixels));
  // Draw in reverse, so that missed labels, which are sorted first, end up on top.
  for (const detect::MatchedBox& judged : boxes | std::views::reverse) {
    svg += marked_box(judged, experiment.classes[judged.class_index].name, font_size);
  }
  return svg + "</svg>";
}

std::string draw_suspect(const evaluation::SuspectLabel& suspect) {
  const Box both =
      suspect.found.box.joined_with(suspect.label ? suspect.label->box : suspect.found.box);
  const float side = std::max({2 * both.width(), 2 * both.height(), 48.0F});
  const Box whole = Box::covering(suspect.image.size);
  // The view stays within the image, if that is large enough.
  const auto start = [&](float low, float high, float extent) {
    return side >= extent ? (extent - side) / 2
                          : std::clamp(std::round((low + high - side) / 2), 0.0F, extent - side);
  };
  const Box view = Box{0, 0, side, side}.moved_by(start(both.x1, both.x2, whole.x2),
                                                  start(both.y1, both.y2, whole.y2));
  std::string svg = fmt::format(R"(<svg class="scene" viewBox="{:.1f} {:.1f} {:.1f} {:.1f}">{})",
                                view.x1, view.y1, side, side,
                                embedded_image(suspect.image, whole, view, kMostSuspectPixels));
  const auto add_box = [&](std::string_view style, const Box& box) {
    svg += fmt::format(R"(<g class="{}"><rect {}/></g>)", style, box_attributes(box));
  };
  add_box("match", suspect.found.box);
  if (suspect.label) add_box("missed", suspect.label->box);
  return svg + "</svg>";
}

}  // namespace dnv2::report
