// Per-frame evaluation results, and the summary that is computed from them.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "base/stopwatch.h"
#include "data/records/split.h"
#include "detect/metrics/metrics.h"
#include "evaluation/error_analysis.h"
#include "evaluation/gallery.h"
#include "evaluation/low_ap_causes.h"

namespace dnv2::evaluation {

struct FrameScore {
  detect::FrameMatches matches;
  detect::FrameBoxes boxes;
  std::optional<double> cost;
  Seconds time{};  // the batch's time per frame, including loading

  static auto fields(auto& self) {
    return std::tie(self.matches, self.boxes, self.cost, self.time);
  }
};

// The results of consecutive frames: one frame, one rank's part of the dataset, or all of it.
struct Scores {
  std::vector<FrameScore> frames;
  std::vector<detect::Trace> traces;  // each class's counts at the stages of detection
  Gallery gallery;

  void append(Scores later);

  // Lists the members that are serialised between ranks.
  static auto fields(auto& self) { return std::tie(self.frames, self.traces, self.gallery); }
};

// Scores the detections of frames[index]. `traces`, if given, come from find_detections().
Scores score_detections(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                        std::size_t index, std::span<const detect::Detection> detections,
                        std::vector<detect::Trace> traces = {});

// As above, for detections in pixels of the frame's image.
Scores score_found_objects(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                           std::size_t index, std::span<const detect::Detection> objects,
                           std::vector<detect::Trace> traces = {});

struct Evaluation {
  detect::Metrics metrics;
  std::optional<double> cost;  // the mean cost per frame; tiles and detection files give none
  Seconds median_time{};
  std::vector<Diagnosis> diagnoses;
  Gallery gallery;
  ErrorAnalysis errors;
};

// Computes the final metrics. Each frame counts once, so they do not depend on the batch size.
Evaluation summarize(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                     Scores scores);

}  // namespace dnv2::evaluation
