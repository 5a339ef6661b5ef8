#include "commands/inference/drawing.h"

#include <fmt/format.h>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "base/paths.h"
#include "image/encode.h"

namespace dnv2::inference {
namespace {

cv::Mat as_matrix(image::RgbImage& picture) {
  return {picture.size.height, picture.size.width, CV_8UC3, picture.pixels.data()};
}

// Draws a box. A thick line grows outwards, so that it never hides the object.
void draw_outline(cv::Mat& image, const Box& box, const cv::Scalar& color, int line_width) {
  const cv::Point first(static_cast<int>(box.x1), static_cast<int>(box.y1));
  const cv::Point last(std::min(static_cast<int>(box.x2), image.cols - 1),
                       std::min(static_cast<int>(box.y2), image.rows - 1));
  const int rings = std::min(line_width, std::max(image.cols, image.rows));
  for (int ring = 0; ring < rings; ++ring) {
    cv::rectangle(image, first - cv::Point(ring, ring), last + cv::Point(ring, ring), color);
  }
}

// Draws a box's caption in white with a shadow, so that it is legible on any background.
void draw_caption(cv::Mat& image, const Box& box, const std::string& caption) {
  constexpr int kFont = cv::FONT_HERSHEY_SIMPLEX;
  const int height = std::max(image.rows / 80, 8);
  const int thickness = 1 + height / 24;
  const double scale = cv::getFontScaleFromHeight(kFont, height, thickness);
  const int width = cv::getTextSize(caption, kFont, scale, thickness, nullptr).width;
  const int left = std::min(static_cast<int>(box.x1) + 2, std::max(image.cols - width - 1, 0));
  const cv::Point origin(left, static_cast<int>(box.y1) + height + 2);
  cv::putText(image, caption, origin + cv::Point(thickness, thickness), kFont, scale,
              cv::Scalar::all(0), thickness);
  cv::putText(image, caption, origin, kFont, scale, cv::Scalar::all(255), thickness);
}

}  // namespace

void draw_objects(const spec::Inference& spec, std::span<const detect::Detection> objects,
                  image::RgbImage& picture) {
  cv::Mat image = as_matrix(picture);
  for (const auto& [class_index, box, confidence] : objects) {
    const spec::InferenceClass& target = spec.classes[class_index];
    draw_outline(image, box, cv::Vec3b(target.color.data()), spec.line_width);
    draw_caption(image, box, fmt::format("{}:{:.3f}", target.label, confidence));
  }
}

std::string encode_overlay(const spec::Inference& spec, const image::ImageFile& file,
                           std::span<const detect::Detection> objects) {
  image::RgbImage picture = image::read_rgb(file);
  draw_objects(spec, objects, picture);
  const std::string extension = lower_extension(file.path);
  return image::encode_image(as_matrix(picture), extension == ".jfif" ? ".jpg" : extension);
}

}  // namespace dnv2::inference
