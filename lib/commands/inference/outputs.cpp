#include "commands/inference/outputs.h"

#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <map>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "image/encode.h"

namespace dnv2::inference {
namespace {

namespace fs = std::filesystem;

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

std::string encode_overlay(const spec::Inference& spec, const image::ImageFile& file,
                           std::span<const detect::Detection> objects) {
  image::RgbImage source = image::read_rgb(file);
  cv::Mat image(source.size.height, source.size.width, CV_8UC3, source.pixels.data());
  for (const auto& [class_index, box, confidence] : objects) {
    const spec::InferenceClass& target = spec.classes[class_index];
    draw_outline(image, box, cv::Vec3b(target.color.data()), spec.line_width);
    draw_caption(image, box, fmt::format("{}:{:.3f}", target.label, confidence));
  }
  const std::string extension = lower_extension(file.path);
  return image::encode_image(image, extension == ".jfif" ? ".jpg" : extension);
}

}  // namespace

std::string format_labels(const spec::Inference& spec, std::span<const detect::Detection> objects) {
  std::string text;
  for (const auto& [class_index, box, confidence] : objects) {
    text += fmt::format(
        "{} 0.00 0 0.00 {:.3f} {:.3f} {:.3f} {:.3f} 0.00 0.00 0.00 0.00 0.00 0.00 0.00 {:.3f}\n",
        spec.classes[class_index].label, box.x1, box.y1, box.x2, box.y2, confidence);
  }
  return text;
}

Outputs::Outputs(const spec::Inference& spec, const fs::path& results_folder,
                 std::span<const image::ImageFile> images)
    : spec_(spec),
      labels_(results_folder / "labels"),
      overlays_(results_folder / "images_annotated"),
      ledger_(results_folder, "inference", "give -r another folder", Durability::kCached) {
  Diagnostics diagnostics;
  std::map<fs::path, fs::path> owners;  // maps each label file to its image
  for (const image::ImageFile& image : images) {
    std::error_code absent;
    if (spec_.writes_overlays && fs::equivalent(image.path, overlay_file(image), absent)) {
      throw InputError(Location{image.path},
                       "its annotated copy would replace it; give -r another folder");
    }
    if (spec_.writes_overlays) refuse_foreign(overlay_file(image));
    if (!spec_.writes_labels) continue;
    const fs::path labels = label_file(image);
    refuse_foreign(labels);
    if (const auto [owner, is_new] = owners.emplace(labels, image.path); !is_new) {
      diagnostics.error({image.path.string()},
                        fmt::format("it and {} would both be described in {}; rename one",
                                    owner->second.filename().string(), labels.string()));
    }
  }
  diagnostics.report();
}

void Outputs::refuse_foreign(const fs::path& file) const {
  if (!ledger_.last_written(file)) ledger_.require(file);
}

bool Outputs::is_edited(const fs::path& file) {
  if (ledger_.ownership_of(file) != Ledger::Ownership::kEdited) return false;
  log::debug("Kept {}", file.string());
  ++edited_files_;
  return true;
}

void Outputs::write(const image::ImageFile& image, std::span<const detect::Detection> objects) {
  if (spec_.writes_labels && !is_edited(label_file(image))) {
    ledger_.write(label_file(image), format_labels(spec_, objects));
  }
  if (spec_.writes_overlays && !is_edited(overlay_file(image))) {
    ledger_.write(overlay_file(image), encode_overlay(spec_, image, objects));
  }
}

void Outputs::describe() const {
  if (const std::int64_t count = edited_files_; count > 0) {
    log::info("Kept {} {} that had been edited, which -v lists. Remove one to have it written anew",
              count, noun_for(count, "file"));
  }
  if (spec_.writes_overlays) log::info("The annotated images are in {}", overlays_.string());
  if (spec_.writes_labels) log::info("The KITTI label files are in {}", labels_.string());
}

fs::path Outputs::label_file(const image::ImageFile& image) const {
  return labels_ / image.path.filename().replace_extension(".txt");
}

fs::path Outputs::overlay_file(const image::ImageFile& image) const {
  return overlays_ / image.path.filename();
}

}  // namespace dnv2::inference
