// Where the images for calibration come from. Each source throws InputError if it has none.
#pragma once

#include <filesystem>

#include "compute/device/backend.h"
#include "data/records/split.h"
#include "detect/detector/fitting.h"
#include "model/io/tensorfile.h"

namespace dnv2::data {

// The frames as evaluation sees them: the training ones shuffled by the spec's seed, and the
// validation ones in order. The backend must outlive the stream.
model_io::ImageStream images_of_dataset(const spec::Experiment& experiment, Split split,
                                        device::Backend& backend);

// In a fixed shuffled order, and fitted as DeepStream does it.
model_io::ImageStream images_in_folder(const std::filesystem::path& folder,
                                       const graph::FeatureShape& input,
                                       const detect::Fitting& fitting);

// Refuses images of another shape, and the random noise that TAO puts in a tensorfile when it finds
// no images.
model_io::ImageStream images_in_tensorfile(const std::filesystem::path& file,
                                           const graph::FeatureShape& input);

}  // namespace dnv2::data
