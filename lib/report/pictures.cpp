#include "report/pictures.h"

#include <fmt/format.h>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "compute/kernels/cost.h"
#include "image/encode.h"

namespace dnv2::report {
namespace {

// Pictures are drawn in RGB.
using Color = std::array<uchar, 3>;
constexpr Color kLabelColor = {0, 255, 0};
constexpr Color kDetectionColor = {255, 40, 40};
constexpr Color kCellColor = {255, 220, 0};

// A box offset, in the network's coding, is drawn from black at -4 to full colour at +4.
constexpr float kCodedEdgeRange = 4;

cv::Scalar to_scalar(const Color& color) { return cv::Vec3b(color.data()); }

Picture encode_picture(std::string name, cv::Mat image) {
  if (image.channels() == 1) cv::cvtColor(image, image, cv::COLOR_GRAY2RGB);
  return {std::move(name), {image.cols, image.rows}, image::encode_image(image, ".png")};
}

// Converts values in [0, 1] to bytes in [0, 255].
cv::Mat to_bytes(const cv::Mat& values) {
  cv::Mat bytes;
  values.convertTo(bytes, CV_8U, 255);
  return bytes;
}

// Divides values by their maximum, since losses and weights vary by orders of magnitude.
cv::Mat relative_to_peak(const cv::Mat& values) {
  double peak = 0;
  cv::minMaxLoc(values, nullptr, &peak);
  return peak > 0 ? values / peak : values;
}

cv::Mat3b input_image(const spec::Preprocessing& input, const std::vector<float>& pixels) {
  cv::Mat image = to_bytes(cv::Mat(pixels).reshape(input.channels, input.output_size.height));
  if (input.channels == 1) cv::cvtColor(image, image, cv::COLOR_GRAY2RGB);
  return image;
}

// Returns a dim grey copy of an image, on which coloured marks stand out.
cv::Mat3b dimmed_grey(const cv::Mat3b& image) {
  cv::Mat grey;
  cv::cvtColor(image, grey, cv::COLOR_RGB2GRAY);
  cv::cvtColor(grey * 0.6, grey, cv::COLOR_GRAY2RGB);
  return grey;
}

void outline(cv::Mat3b& image, const Box& box, const Color& color, int thickness) {
  cv::rectangle(image, cv::Point(cvRound(box.x1), cvRound(box.y1)),
                cv::Point(cvRound(box.x2), cvRound(box.y2)), to_scalar(color), thickness);
}

// Draws the TensorBoard pictures of one class in one frame.
class ClassPainter {
 public:
  ClassPainter(const spec::Experiment& experiment, const Frame& frame, int class_index)
      : frame_(frame),
        class_(experiment.classes[class_index]),
        class_index_(class_index),
        grid_(frame.predictions.grid),
        targets_(std::span(frame.targets).subspan(class_index * grid_.area(), grid_.area())),
        decoder_(detect::decoder_for(experiment)),
        loss_(experiment.training.loss) {}

  // Outlines labels and detections. Labels are decoded from the targets, as training sees them.
  void draw_boxes(cv::Mat3b& image) const {
    for (int cell = 0; cell < grid_.area(); ++cell) {
      if (targets_[cell].coverage > 0) {
        outline(image, decoder_.decode(grid_, cell, targets_[cell].box), kLabelColor, 2);
      }
    }
    for (const detect::Detection& detection : frame_.detections) {
      if (detection.class_index == class_index_) outline(image, detection.box, kDetectionColor, 2);
    }
  }

  void add_pictures(const cv::Mat3b& background, std::vector<Picture>& pictures) const {
    const auto add = [&](std::string_view kind, const cv::Mat& image) {
      pictures.push_back(encode_picture(fmt::format("{}_{}", class_.name, kind), image));
    };
    const cv::Mat1b coverage = to_bytes(map([&](int cell) { return predicted_coverage(cell); }));
    add("cov_gt", to_bytes(map([&](int cell) { return targets_[cell].coverage; })));
    add("cov_pred", coverage);
    add("cov_cost", relative_map([&](int cell) { return costs(cell).coverage.value; }));
    add("cov_norm", relative_map([&](int cell) { return targets_[cell].box_weight; }));
    add("bbox_gt", edge_map([&](int cell) { return targets_[cell].box; }));
    add("bbox_pred", edge_map([&](int cell) { return predicted_box(cell); }));
    add("bbox_cost",
        relative_map([&](int cell) { return static_cast<float>(costs(cell).box.value); }));
    add("preds", tinted(background, coverage));
    add("rectangle_bbox_preds", with_cell_boxes(background));
  }

 private:
  float predicted_coverage(int cell) const {
    return frame_.predictions.coverage_at(class_index_, cell);
  }
  device::CodedBox predicted_box(int cell) const {
    return frame_.predictions.box_at(class_index_, cell);
  }

  kernels::CellCosts costs(int cell) const {
    return kernels::costs_of(loss_, predicted_coverage(cell), predicted_box(cell), targets_[cell],
                             class_.cost.coverage_foreground_weight);
  }

  // Returns an image with one pixel per cell, in which NaN is replaced by 0 (black).
  template <typename Function>
  cv::Mat map(const Function& value_of) const {
    cv::Mat_<decltype(value_of(0))> values(grid_.height, grid_.width);
    for (int cell = 0; cell < grid_.area(); ++cell) values(cell) = value_of(cell);
    cv::patchNaNs(values, 0);
    return values;
  }

  cv::Mat relative_map(const auto& value_of) const {
    return to_bytes(relative_to_peak(map(value_of)));
  }

  // Returns an image of each cell's left, top and right box offsets as red, green and blue.
  cv::Mat edge_map(const auto& box_of) const {
    return to_bytes(map([&](int cell) {
      const device::CodedBox box = box_of(cell);
      return cv::Vec3f(cv::Vec3f(box.data()) / (2 * kCodedEdgeRange) + cv::Vec3f::all(0.5F));
    }));
  }

  static cv::Mat3b tinted(const cv::Mat3b& background, const cv::Mat1b& coverage) {
    cv::Mat tint;
    cv::resize(coverage, tint, background.size(), 0, 0, cv::INTER_NEAREST);
    cv::cvtColor(tint, tint, cv::COLOR_GRAY2RGB);
    cv::multiply(tint, to_scalar(kCellColor), tint, 0.6 / 255);
    return background + tint;
  }

  cv::Mat3b with_cell_boxes(const cv::Mat3b& background) const {
    cv::Mat3b image = background.clone();
    for (const detect::Detection& cell :
         decoder_.candidates(frame_.predictions, class_index_, class_.drawing_threshold)) {
      outline(image, cell.box, kCellColor, 1);
    }
    draw_boxes(image);
    return image;
  }

  const Frame& frame_;
  const spec::TargetClass& class_;
  int class_index_;
  Size grid_;
  std::span<const device::CellTarget> targets_;
  detect::Decoder decoder_;
  LossSettings loss_;
};

void check_frame(const spec::Experiment& experiment, const Frame& frame) {
  const spec::Preprocessing& input = experiment.augmentation.preprocessing;
  const std::size_t cells = experiment.classes.size() * frame.predictions.grid.area();
  if (std::ssize(frame.pixels) != input.output_size.area() * input.channels ||
      frame.targets.size() != cells || frame.predictions.coverage.size() != cells ||
      frame.predictions.boxes.size() != 4 * cells) {
    throw Error("cannot draw a frame whose sizes are not those of the experiment");
  }
}

}  // namespace

std::vector<Picture> draw_pictures(const spec::Experiment& experiment, const Frame& frame) {
  check_frame(experiment, frame);
  cv::Mat3b overview = input_image(experiment.augmentation.preprocessing, frame.pixels);
  const cv::Mat3b background = dimmed_grey(overview);
  std::vector<Picture> pictures;
  for (int class_index = 0; class_index < std::ssize(experiment.classes); ++class_index) {
    const ClassPainter painter(experiment, frame, class_index);
    painter.draw_boxes(overview);
    painter.add_pictures(background, pictures);
  }
  pictures.push_back(encode_picture("images", overview));
  return pictures;
}

}  // namespace dnv2::report
