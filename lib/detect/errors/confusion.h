#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "detect/errors/frame_boxes.h"

namespace dnv2::detect {

// Stands for no label, in a false detection, and for no detection, in a missed label.
inline constexpr int kNoClass = -1;

// How often a label of the first class was detected as the second. Counts of 0 are absent.
using Confusion = std::map<std::pair<int, int>, std::int64_t>;

// Counts the detections above their class's threshold. A label goes to a detection of its own class
// if there is one, so the diagonal has the matches.
Confusion count_confusion(std::span<const FrameBoxes> frames, std::span<const float> thresholds);

}  // namespace dnv2::detect
