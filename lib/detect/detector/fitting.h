// How an image is fitted to a model's input, so that objects have the scale and shape of training.
#pragma once

#include <optional>

#include "base/geometry.h"
#include "model/io/model_file.h"
#include "spec/experiment.h"

namespace dnv2::detect {

class Fitting {
 public:
  // Stretches every image to the input, as TAO does.
  Fitting() = default;
  // The same, unless the model records that its training cropped or padded the frames.
  explicit Fitting(const model_io::Metadata& model);

  bool stretches() const { return !preprocessing_; }
  bool keeps_shape() const;

  // What an image is resized to, for a model of this input. Unless it stretches, that may be
  // smaller than the input, or larger.
  Size content_of(Size image, Size input) const;
  // The same for a typical frame of the training set.
  Size content_of_frame(Size input) const { return content_of(frames_.size, input); }
  // What an image is resized to where the input cannot grow, as in DeepStream.
  Size content_within(Size image, Size input) const;

 private:
  Size trained_size_of(Size image) const;

  std::optional<spec::Preprocessing> preprocessing_;
  model_io::TrainingFrames frames_;
};

}  // namespace dnv2::detect
