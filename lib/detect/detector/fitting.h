// Chooses how to resize an image for a model, so that objects have the same scale as in training.
#pragma once

#include <optional>

#include "base/geometry.h"
#include "image/network_input.h"
#include "model/io/model_file.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// Returns the largest size within `bounds` that has the shape of `image`.
Size scaled_to_fit(Size image, Size bounds);

class Fitting {
 public:
  // Stretches every image to the input, as TAO does.
  Fitting() = default;
  // Resizes as training did if the model records that it cropped or padded; otherwise stretches.
  explicit Fitting(const model_io::Metadata& model);

  // Returns a fitting that stretches every image, with this one's filter. Tiles suit any input
  // size, so they stay.
  Fitting stretching() const {
    if (tiles()) return *this;
    Fitting result = *this;
    result.preprocessing_.reset();
    return result;
  }

  // Returns a fitting that sees every image in tiles.
  Fitting tiling() const {
    Fitting result = *this;
    result.preprocessing_ = {.tiles = true};
    return result;
  }

  bool stretches() const { return !preprocessing_; }
  bool keeps_shape() const;
  bool tiles() const { return preprocessing_ && preprocessing_->tiles; }
  image::Filter filter() const { return filter_; }

  // Returns the size to resize `image` to, for a model with this input size. Unless stretches() is
  // true, the result may be smaller or larger than the input.
  Size content_of(Size image, Size input) const;
  // Returns the size that a typical training image is resized to, for a model with this input size.
  Size content_of_frame(Size input) const { return content_of(frames_.size, input); }
  // Returns the size to resize `image` to when the input size is fixed, as in DeepStream.
  Size content_within(Size image, Size input) const;

 private:
  Size trained_size_of(Size image) const;
  Size tiled_size_of(Size image) const;

  std::optional<spec::Preprocessing> preprocessing_;
  model_io::TrainingFrames frames_;
  std::optional<Size> shrunken_frame_;  // set if training shrank frames that all had one size
  image::Filter filter_ = image::Filter::kLanczos;
};

}  // namespace dnv2::detect
