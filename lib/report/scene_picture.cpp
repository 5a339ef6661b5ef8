#include "report/scene_picture.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "base/liveness.h"
#include "image/encode.h"
#include "image/image.h"
#include "report/html.h"

namespace dnv2::report {
namespace {

constexpr double kMostPicturePixels = 200'000;
constexpr int kJpegQuality = 80;

std::string box_attributes(const Box& box) {
  return fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", box.x1, box.y1,
                     box.width(), box.height());
}

// Returns an SVG <image> of the part that the network sees, at no more than the input's resolution.
std::string embedded_image(const spec::Preprocessing& input, const evaluation::Scene& scene) {
  const Box& whole = scene.placement;
  const Box seen = whole.clipped_to(input.output_size);
  const auto column = [&](float x) {
    return cvRound((x - whole.x1) / whole.width() * scene.image_size.width);
  };
  const auto row = [&](float y) {
    return cvRound((y - whole.y1) / whole.height() * scene.image_size.height);
  };
  cv::Mat image(scene.image_size.height, scene.image_size.width, CV_8UC(input.channels));
  const cv::Rect part =
      cv::Rect(cv::Point(column(seen.x1), row(seen.y1)), cv::Point(column(seen.x2), row(seen.y2))) &
      cv::Rect({}, image.size());
  if (part.empty()) return {};

  image::decode_image(scene.image_path, scene.image_size, input.channels,
                      {image.data, image.total() * input.channels}, scene.orientation,
                      input.pixel_range);
  const double scale = std::min(std::sqrt(kMostPicturePixels / input.output_size.area()), 1.0);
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
  const float font_size = std::sqrt(static_cast<float>(input.output_size.area())) / 30;
  std::string svg = fmt::format(R"(<svg class="scene" viewBox="0 0 {} {}" font-size="{:.1f}">{})",
                                input.output_size.width, input.output_size.height, font_size,
                                embedded_image(input, scene));
  // Draw in reverse, so that missed labels, which are sorted first, end up on top.
  for (const detect::MatchedBox& judged : boxes | std::views::reverse) {
    svg += marked_box(judged, experiment.classes[judged.class_index].name, font_size);
  }
  return svg + "</svg>";
}

}  // namespace dnv2::report
