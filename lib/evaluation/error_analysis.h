// What a model gets wrong, and which labels are more likely to be wrong than it is.
#pragma once

#include <span>
#include <vector>

#include "data/records/split.h"
#include "detect/errors/confusion.h"
#include "detect/errors/error_kinds.h"
#include "detect/errors/sizes.h"
#include "detect/errors/suspects.h"
#include "image/image_files.h"

namespace dnv2::evaluation {

struct SuspectLabel : detect::Suspect {
  image::ImageFile image;
};

struct ErrorAnalysis {
  detect::ErrorCosts costs{};
  std::array<detect::SizePrecision, 3> sizes;
  // These two count only the detections above each class's best threshold.
  detect::Confusion confusion;
  std::vector<SuspectLabel> suspects;  // the likeliest first
};

// Returns a frame's part of the analysis. `detections` are in pixels of the network's input.
detect::FrameBoxes boxes_to_analyse(const spec::Experiment& experiment, const data::Frame& frame,
                                    std::span<const detect::Detection> detections);

ErrorAnalysis analyse_errors(const spec::Experiment& experiment,
                             std::span<const data::Frame> frames,
                             std::span<const detect::FrameBoxes> boxes,
                             const detect::Metrics& metrics);

}  // namespace dnv2::evaluation
