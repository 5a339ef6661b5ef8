#pragma once

#include <tuple>
#include <vector>

#include "base/ignored_box.h"
#include "detect/boxes/decoder.h"

namespace dnv2::detect {

// The IoU at which error analysis takes a detection for a label's object.
inline constexpr float kFoundIou = 0.5F;
// At no more than this IoU, two boxes have nothing to do with each other.
inline constexpr float kUnrelatedIou = 0.1F;

// What error analysis needs of one frame, in the pixels of its image.
struct FrameBoxes {
  std::vector<LabelledBox> labels;
  std::vector<Detection> detections;  // of all classes, in descending confidence
  std::vector<IgnoredBox> ignored;

  static auto fields(auto& self) { return std::tie(self.labels, self.detections, self.ignored); }
};

}  // namespace dnv2::detect
