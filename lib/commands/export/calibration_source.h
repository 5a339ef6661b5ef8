// Opens the calibration images that export's flags ask for.
#pragma once

#include <vector>

#include "commands/export/deployment.h"
#include "commands/export/runner.h"
#include "model/io/tensorfile.h"

namespace dnv2::exporter {

// Only the first images are kept in memory, since there may be many thousands.
struct CalibrationImages {
  std::vector<Pixels> first;
  model_io::ImageStream rest;
};

// Throws InputError if there are no images.
CalibrationImages open_calibration_images(const Calibration& settings, const Deployment& deployment,
                                          std::size_t kept, device::Backend& backend);

// Saves the images as the tensorfile of `settings`, if that is named but missing.
void save_missing_tensorfile(const Calibration& settings, const Deployment& deployment,
                             device::Backend& backend);

}  // namespace dnv2::exporter
