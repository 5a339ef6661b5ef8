// The AP50 that is lost to each kind of error, as TIDE defines them (Bolya et al., 2020).
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "detect/errors/frame_boxes.h"

namespace dnv2::detect {

enum class ErrorKind { kWrongClass, kPoorBox, kBoth, kDuplicate, kBackground, kMissed };

inline constexpr std::array<std::string_view, 6> kErrorKindNames = {
    "wrong class", "poor box", "class and box", "duplicate", "background", "missed"};

// What AP50, from 0 to 1, would gain if only one kind of error were fixed. Indexed by ErrorKind.
using ErrorCosts = std::array<double, kErrorKindNames.size()>;

// Only the first `most_detections` of each frame count.
ErrorCosts cost_of_errors(std::span<const FrameBoxes> frames, int classes,
                          std::size_t most_detections);

}  // namespace dnv2::detect
