#include "detect/metrics/matching.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <utility>

#include "detect/boxes/overlap.h"

namespace dnv2::detect {
namespace {

// Returns whether a box is within evaluation's minimum and maximum size. A non-finite box is not.
bool has_counted_size(const Box& box, const spec::ClassEvaluation& rules) {
  return box.width() >= rules.minimum_size.width && box.width() <= rules.maximum_size.width &&
         box.height() >= rules.minimum_size.height && box.height() <= rules.maximum_size.height;
}

// Rounds a box to whole pixels, with ties going to the even pixel.
Box to_whole_pixels(const Box& box) {
  return {std::rint(box.x1), std::rint(box.y1), std::rint(box.x2), std::rint(box.y2)};
}

struct Truth {
  Box box;
  Box pixels;
  bool is_taken = false;
};

// Tries to match a detection to a label, and returns whether it did. As in TAO, only the label with
// the highest IoU is tried, even if already matched. `is_exact` prefers unmatched labels.
bool claim(const Box& detected, std::span<Truth> truths, float minimum_overlap, bool is_exact,
           Trace& trace) {
  Truth* best = nullptr;
  double best_iou = -1;
  bool is_best_free = false;
  for (Truth& truth : truths) {
    const double iou = pixel_iou(detected, truth.pixels);
    const bool is_free = is_exact && !truth.is_taken && iou >= minimum_overlap;
    if (std::pair(is_free, iou) > std::pair(is_best_free, best_iou)) {
      best = &truth;
      best_iou = iou;
      is_best_free = is_free;
    }
  }
  if (!best) return false;
  if (trace.overlap.note(static_cast<float>(best_iou), best_iou >= minimum_overlap)) {
    return !std::exchange(best->is_taken, true);
  }
  if (best_iou >= minimum_overlap / 2) ++trace.near_misses;
  return false;
}

ClassMatches match_class(const spec::Experiment& experiment, int class_index,
                         std::span<const LabelledBox> labels, std::span<const Detection> detections,
                         Trace& trace, std::vector<MatchedBox>& boxes,
                         std::span<const IgnoredBox> ignored) {
  const spec::ClassEvaluation& rules = experiment.classes[class_index].evaluation;
  ClassMatches matches;
  std::vector<Box> all_labels;
  std::vector<Truth> truths;
  for (const LabelledBox& label : labels) {
    if (label.class_index != class_index) continue;
    all_labels.push_back(label.box);
    if (has_counted_size(label.box, rules)) {
      truths.push_back({label.box, to_whole_pixels(label.box)});
      ++matches.labels;
    } else {
      ++matches.excluded_labels;
      trace.excluded_labels.note(label.box);
      boxes.push_back({Outcome::kExcluded, class_index, label.box});
    }
  }

  std::vector<Detection> ranked;
  for (const Detection& detection : detections) {
    if (detection.class_index != class_index) continue;
    if (std::isfinite(detection.confidence)) {
      ranked.push_back(detection);
    } else {
      ++matches.excluded_detections;
    }
  }
  std::ranges::stable_sort(ranked, std::greater{}, &Detection::confidence);
  const auto most = most_scored_detections(experiment.augmentation.preprocessing.tiles);
  matches.coco_results =
      match_as_coco(all_labels, std::span(ranked).first(std::min(ranked.size(), most)), ignored);

  for (const Detection& detection : ranked) {
    const auto& [_, box, confidence] = detection;
    if (!has_counted_size(box, rules)) {
      ++matches.excluded_detections;
      trace.excluded_detections.note(box);
      continue;
    }
    const Trace before = trace;
    const bool is_match = claim(to_whole_pixels(box), truths, rules.minimum_overlap,
                                experiment.evaluation.is_exact, trace);
    const double on_ignored = is_match ? 0 : ignored_overlap(detection, ignored);
    if (on_ignored > 0 && on_ignored >= rules.minimum_overlap) {
      trace = before;  // the explanation of a low AP must not count this detection either
      continue;
    }
    matches.results.push_back({confidence, is_match});
    boxes.push_back(
        {is_match ? Outcome::kMatch : Outcome::kFalseAlarm, class_index, box, confidence});
  }
  for (const Truth& truth : truths) {
    if (!truth.is_taken) boxes.push_back({Outcome::kMissed, class_index, truth.box});
  }
  return matches;
}

}  // namespace

FrameMatches match_frame(const spec::Experiment& experiment, std::span<const LabelledBox> labels,
                         std::span<const Detection> detections) {
  std::vector<Trace> traces(experiment.classes.size());
  std::vector<MatchedBox> boxes;
  return match_frame(experiment, labels, detections, traces, boxes);
}

FrameMatches match_frame(const spec::Experiment& experiment, std::span<const LabelledBox> labels,
                         std::span<const Detection> detections, std::span<Trace> traces,
                         std::vector<MatchedBox>& boxes, std::span<const IgnoredBox> ignored) {
  FrameMatches frame;
  frame.reserve(experiment.classes.size());
  for (int index = 0; index < std::ssize(experiment.classes); ++index) {
    frame.push_back(
        match_class(experiment, index, labels, detections, traces[index], boxes, ignored));
  }
  for (const IgnoredBox& label : ignored) {
    boxes.push_back({Outcome::kExcluded, label.class_index, label.box});
  }
  return frame;
}

}  // namespace dnv2::detect
