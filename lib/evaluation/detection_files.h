// Reads detections that another program wrote as KITTI files.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "data/records/split.h"
#include "detect/boxes/decoder.h"
#include "spec/experiment.h"

namespace dnv2::evaluation {

// Reads each frame's boxes from FOLDER/STEM.txt, in pixels of its image. Skips,
// with a warning, names that are neither a target class nor a key of the class mapping. Throws one
// InputError that lists all missing and malformed files.
std::vector<std::vector<detect::Detection>> read_detection_files(
    const spec::Experiment& experiment, std::span<const data::Frame> frames,
    const std::filesystem::path& folder);

}  // namespace dnv2::evaluation
