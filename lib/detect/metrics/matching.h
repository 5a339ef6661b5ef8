// Judges one frame's detections against its labels. Frames are independent, so any thread or rank
// can match any of them; detect/metrics.h puts the results together.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "base/geometry.h"
#include "detect/boxes/decoder.h"
#include "detect/boxes/trace.h"
#include "detect/metrics/coco.h"
#include "spec/experiment.h"

namespace dnv2::detect {

struct Verdict {
  float confidence = 0;
  bool is_match = false;
};

// "Excluded" boxes are those outside the sizes of evaluation_box_config. Only COCO counts them.
struct ClassMatches {
  int labels = 0;
  int excluded_labels = 0;
  int excluded_detections = 0;
  std::vector<Verdict> verdicts;  // one a detection, by descending confidence
  std::vector<CocoVerdict> coco_verdicts;

  // What travels between ranks.
  static auto fields(auto& self) {
    return std::tie(self.labels, self.excluded_labels, self.excluded_detections, self.verdicts,
                    self.coco_verdicts);
  }
};

// One entry for each class of the experiment.
using FrameMatches = std::vector<ClassMatches>;

// A match and a false alarm are detections; the other two are labels.
enum class Outcome { kMissed, kMatch, kFalseAlarm, kExcluded };

struct JudgedBox {
  Outcome outcome{};
  int class_index = 0;
  Box box;
  float confidence = 0;
};

// Boxes are in pixels of the network's input, in any order. A detection that holds a non-finite
// number is excluded.
FrameMatches match_frame(const spec::Experiment& experiment, std::span<const LabelledBox> labels,
                         std::span<const Detection> detections);

// The same, adding to a trace for each class, and to `boxes`.
FrameMatches match_frame(const spec::Experiment& experiment, std::span<const LabelledBox> labels,
                         std::span<const Detection> detections, std::span<Trace> traces,
                         std::vector<JudgedBox>& boxes);

}  // namespace dnv2::detect
