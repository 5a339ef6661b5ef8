// The sources of images for INT8 calibration. Each throws InputError if it finds no image.
#pragma once

#include <filesystem>

#include "compute/device/backend.h"
#include "data/records/split.h"
#include "detect/detector/fitting.h"
#include "model/io/tensorfile.h"

namespace dnv2::data {

// Streams a split's frames, preprocessed as for evaluation. Training frames are shuffled by the
// spec's seed, and validation frames stay in order. The backend must outlive the stream.
model_io::ImageStream images_of_dataset(const spec::Experiment& experiment, Split split,
                                        device::Backend& backend);

// Streams a folder's images in a fixed shuffled order, resized as DeepStream would resize them.
model_io::ImageStream images_in_folder(const std::filesystem::path& folder,
                                       const graph::FeatureShape& input,
                                       const detect::Fitting& fitting,
                                       std::optional<PixelRange> pixel_range);

// Streams a tensorfile's images. Throws InputError if their shape is not `input`, or if they are
// the random noise that TAO writes when it finds no images.
model_io::ImageStream images_in_tensorfile(const std::filesystem::path& file,
                                           const graph::FeatureShape& input);

}  // namespace dnv2::data
