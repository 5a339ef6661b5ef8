#include "detect/detector/fitting.h"

#include <algorithm>
#include <cmath>

#include "model/graph/limits.h"
#include "spec/recorded.h"

namespace dnv2::detect {
namespace {

// Scales a size. Sides are capped at twice the graph's limit, so they fit an int but are rejected.
Size scaled_by(Size size, double across, double down) {
  const auto side = [](double length) {
    return static_cast<int>(std::clamp(std::round(length), 1.0, 2.0 * graph::kMaxExtent));
  };
  return {side(size.width * across), side(size.height * down)};
}

}  // namespace

Size scaled_to_fit(Size image, Size bounds) {
  const double factor =
      std::min(double{1} * bounds.width / image.width, double{1} * bounds.height / image.height);
  return scaled_by(image, factor, factor);
}

Fitting::Fitting(const model_io::Metadata& model) {
  if (!model.frames) return;
  frames_ = *model.frames;
  preprocessing_ = spec::recorded_preprocessing(model.spec_text);
  if (!preprocessing_) return;
  if (preprocessing_->resizes_on_reading) filter_ = image::Filter::kBilinear;
  if (tiles()) return;
  if (const Size seen = trained_size_of(frames_.size);
      !frames_.vary && seen.area() < frames_.size.area()) {
    shrunken_frame_ = seen;
  }
  // If every training image exactly filled the network's input, stretch new images to it too.
  const bool are_alike =
      preprocessing_->auto_resize || (!frames_.vary && !preprocessing_->resize_to);
  if (are_alike && trained_size_of(frames_.size) == preprocessing_->output_size) {
    preprocessing_.reset();
  }
}

bool Fitting::keeps_shape() const {
  return preprocessing_ && !preprocessing_->auto_resize &&
         preprocessing_->scale_width == preprocessing_->scale_height;
}

Size Fitting::trained_size_of(Size image) const {
  return scaled_by(spec::content_size(*preprocessing_, image), preprocessing_->scale_width,
                   preprocessing_->scale_height);
}

// An image of several training frames is shrunk as they were, since the model knows objects at that
// scale. Any other keeps its own scale, or else it would be a single tile.
Size Fitting::tiled_size_of(Size image) const {
  if (!shrunken_frame_ || image.area() < 2.0 * frames_.size.area()) return image;
  return scaled_by(image, double{1} * shrunken_frame_->width / frames_.size.width,
                   double{1} * shrunken_frame_->height / frames_.size.height);
}

Size Fitting::content_of(Size image, Size input) const {
  if (stretches()) return input;
  if (tiles()) return tiled_size_of(image);
  // If all training images had one size, assume that another size is the same camera view at
  // another resolution, and first scale it to theirs.
  const bool is_other_resolution =
      !preprocessing_->resize_to && !frames_.vary && !frames_.is_like(image);
  return trained_size_of(is_other_resolution ? scaled_to_fit(image, frames_.size) : image);
}

Size Fitting::content_within(Size image, Size input) const {
  return keeps_shape() ? scaled_to_fit(image, input) : input;
}

}  // namespace dnv2::detect
