// Detections that another program wrote, as KITTI files.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "data/records/split.h"
#include "detect/boxes/decoder.h"
#include "spec/experiment.h"

namespace dnv2::evaluation {

// For each frame, the boxes of FOLDER/STEM.txt, moved from the image's pixels to the network's.
// A name is a target class or a key of the class mapping; others are left out, with a warning.
// Throws one InputError for all missing and faulty files.
std::vector<std::vector<detect::Detection>> read_detection_files(
    const spec::Experiment& experiment, std::span<const data::Frame> frames,
    const std::filesystem::path& folder);

}  // namespace dnv2::evaluation
