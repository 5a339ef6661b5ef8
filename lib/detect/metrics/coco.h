// Matches detections to labels by COCO's rules, as pycocotools does for boxes of all areas.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/geometry.h"
#include "detect/boxes/decoder.h"

namespace dnv2::detect {

// The number of COCO's IoU thresholds: 0.5, 0.55, ... 0.95.
inline constexpr int kCocoOverlaps = 10;

struct CocoVerdict {
  float confidence = 0;
  std::uint32_t matches = 0;  // bit i is set if the detection matches at IoU threshold i

  bool is_match(int overlap) const { return (matches >> overlap & 1U) != 0; }
};

// For one class in one frame. Give the detections by descending confidence: the first 100 count.
std::vector<CocoVerdict> match_as_coco(std::span<const Box> labels,
                                       std::span<const Detection> ranked);

}  // namespace dnv2::detect
