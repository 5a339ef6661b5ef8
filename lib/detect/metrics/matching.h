// Matches one frame's detections to its labels, by TAO's rules and by COCO's. Frames are
// independent, so any thread or rank can match any of them; metrics.h combines the results.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "base/geometry.h"
#include "base/ignored_box.h"
#include "detect/boxes/decoder.h"
#include "detect/boxes/trace.h"
#include "detect/metrics/coco_matching.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// Whether one detection matched a label, by TAO's rules.
struct MatchResult {
  float confidence = 0;
  bool is_match = false;
};

// The matches of one class in one frame. Boxes outside the sizes of evaluation_box_config are
// "excluded": only COCO's metrics count them.
struct ClassMatches {
  int labels = 0;
  int excluded_labels = 0;
  int excluded_detections = 0;
  std::vector<MatchResult> results;  // a result for each detection, in descending confidence
  std::vector<CocoMatchResult> coco_results;

  // Lists the members that are serialised between ranks.
  static auto fields(auto& self) {
    return std::tie(self.labels, self.excluded_labels, self.excluded_detections, self.results,
                    self.coco_results);
  }
};

// One frame's matches, with an entry for each class of the experiment.
using FrameMatches = std::vector<ClassMatches>;

// kMatch and kFalseAlarm apply to detections; kMissed and kExcluded apply to labels.
enum class Outcome { kMissed, kMatch, kFalseAlarm, kExcluded };

struct MatchedBox {
  Outcome outcome{};
  int class_index = 0;
  Box box;
  float confidence = 0;
};

// Matches detections to labels, both in pixels of the network's input and in any order. A detection
// that holds a non-finite number is excluded.
FrameMatches match_frame(const spec::Experiment& experiment, std::span<const LabelledBox> labels,
                         std::span<const Detection> detections);

// Matches a frame, and also updates `traces` (one per class) and appends each outcome to `boxes`.
// A detection that matches no label, but lies on an `ignored` box of its class, does not count.
FrameMatches match_frame(const spec::Experiment& experiment, std::span<const LabelledBox> labels,
                         std::span<const Detection> detections, std::span<Trace> traces,
                         std::vector<MatchedBox>& boxes, std::span<const IgnoredBox> ignored = {});

}  // namespace dnv2::detect
