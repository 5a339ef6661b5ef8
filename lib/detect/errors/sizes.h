// COCO's APs of small, medium and large objects.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "detect/errors/frame_boxes.h"
#include "detect/metrics/metrics.h"

namespace dnv2::detect {

struct SizePrecision {
  std::string_view name;
  AreaRange areas;  // in pixels of the image
  std::int64_t labels = 0;
  std::optional<CocoPrecision> coco;  // the mean over the classes that have such labels
};

// Only the first `most_detections` of each class in a frame count.
std::array<SizePrecision, 3> precision_by_size(std::span<const FrameBoxes> frames, int classes,
                                               std::size_t most_detections);

}  // namespace dnv2::detect
