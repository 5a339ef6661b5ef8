// What scoring leaves of each frame, and the figures that are made from it.
#pragma once

#include <cstddef>
#include <span>
#include <tuple>
#include <vector>

#include "base/stopwatch.h"
#include "data/records/split.h"
#include "detect/metrics/metrics.h"
#include "evaluation/gallery.h"
#include "evaluation/low_ap_causes.h"

namespace dnv2::evaluation {

struct FrameScore {
  detect::FrameMatches matches;
  double cost = 0;
  Seconds time{};  // its share of its batch's, loading included

  static auto fields(auto& self) { return std::tie(self.matches, self.cost, self.time); }
};

// Of a run of consecutive frames: one, a rank's share, or all.
struct Scores {
  std::vector<FrameScore> frames;
  std::vector<detect::Trace> traces;  // by class
  Gallery gallery;

  void append(Scores later);

  // What travels between ranks.
  static auto fields(auto& self) { return std::tie(self.frames, self.traces, self.gallery); }
};

// Judges the detections of the frame at `index`. `traces` are those of finding them, if any.
Scores score_detections(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                        std::size_t index, std::span<const detect::Detection> detections,
                        std::vector<detect::Trace> traces = {});

struct Evaluation {
  detect::Metrics metrics;
  double cost = 0;  // the mean over frames
  Seconds median_time{};
  std::vector<Diagnosis> diagnoses;
  Gallery gallery;
};

// Each frame counts once, so the result does not depend on the batch size.
Evaluation summarize(const spec::Experiment& experiment, Scores scores);

}  // namespace dnv2::evaluation
