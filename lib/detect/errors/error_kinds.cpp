#include "detect/errors/error_kinds.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/liveness.h"
#include "detect/errors/pairing.h"
#include "detect/metrics/metrics.h"

namespace dnv2::detect {
namespace {

struct Judged {
  float confidence = 0;
  int class_index = 0;
  std::optional<ErrorKind> error;  // absent for a match
  // The class in which it is a match once its error is fixed. If absent, the fix removes it.
  std::optional<int> fixed_class;
  bool is_excused = false;
};

struct ErrorTally {
  std::vector<Judged> detections;
  // By class. A label is missed only if no wrong class or poor box accounts for it.
  std::vector<std::int64_t> labels;
  std::vector<std::int64_t> missed;
};

// Returns why a detection has no label, and the label that it nearly has. TIDE tries in this order.
std::pair<ErrorKind, std::optional<std::size_t>> explain_unmatched(const Pairing& pairing,
                                                                   std::size_t i) {
  using enum ErrorKind;
  const auto own =
      pairing.nearest(i, [&](std::size_t label) { return pairing.has_same_class(i, label); });
  if (own.iou >= kUnrelatedIou && own.iou < kFoundIou) return {kPoorBox, own.label};
  const auto other =
      pairing.nearest(i, [&](std::size_t label) { return !pairing.has_same_class(i, label); });
  if (other.iou >= kFoundIou) return {kWrongClass, other.label};
  if (own.iou >= kFoundIou) return {kDuplicate, std::nullopt};
  return {other.iou <= kUnrelatedIou ? kBackground : kBoth, std::nullopt};
}

void tally_frame(const FrameBoxes& frame, std::size_t most_detections, ErrorTally& tally) {
  const auto detections =
      std::span(frame.detections).first(std::min(frame.detections.size(), most_detections));
  const Pairing pairing(frame, detections);
  std::vector<bool> is_nearly_found(frame.labels.size());
  for (std::size_t i = 0; i < detections.size(); ++i) {
    Judged& judged =
        tally.detections.emplace_back(detections[i].confidence, detections[i].class_index);
    if (pairing.label_of(i)) continue;
    const auto [kind, label] = explain_unmatched(pairing, i);
    judged.error = kind;
    judged.is_excused = pairing.is_excused(i);
    // Only the surest of a free label's near misses can become its match.
    if (!label || pairing.is_taken(*label) || is_nearly_found[*label]) continue;
    is_nearly_found[*label] = true;
    judged.fixed_class = frame.labels[*label].class_index;
  }
  for (std::size_t label = 0; label < frame.labels.size(); ++label) {
    const int class_index = frame.labels[label].class_index;
    ++tally.labels[class_index];
    if (!pairing.is_taken(label) && !is_nearly_found[label]) ++tally.missed[class_index];
  }
}

// Returns the mean AP50 with one kind of error fixed, or none. The detections must be ranked.
double ap50_without(std::optional<ErrorKind> fixed, const ErrorTally& tally) {
  std::vector<std::vector<double>> precisions(tally.labels.size());
  std::vector<std::int64_t> seen(tally.labels.size());
  const auto add_match = [&](int c) {
    precisions[c].push_back((precisions[c].size() + 1.0) / ++seen[c]);
  };
  for (const Judged& judged : tally.detections) {
    if (!judged.error) {
      add_match(judged.class_index);
    } else if (judged.error == fixed) {
      if (judged.fixed_class) add_match(*judged.fixed_class);
    } else if (!judged.is_excused) {
      ++seen[judged.class_index];
    }
  }
  double sum = 0;
  int classes = 0;
  for (std::size_t c = 0; c < seen.size(); ++c) {
    const std::int64_t labels =
        tally.labels[c] - (fixed == ErrorKind::kMissed ? tally.missed[c] : 0);
    if (labels > 0) sum += coco_average_precision(precisions[c], labels);
    if (labels > 0 || seen[c] > 0) ++classes;
  }
  note_progress();
  return sum / std::max(classes, 1);
}

}  // namespace

ErrorCosts cost_of_errors(std::span<const FrameBoxes> frames, int classes,
                          std::size_t most_detections) {
  ErrorTally tally{.labels = std::vector<std::int64_t>(classes),
                   .missed = std::vector<std::int64_t>(classes)};
  for (const FrameBoxes& frame : frames) tally_frame(frame, most_detections, tally);
  std::ranges::stable_sort(tally.detections, std::greater{}, &Judged::confidence);

  const double ap50 = ap50_without(std::nullopt, tally);
  ErrorCosts costs;
  for (std::size_t index = 0; index < costs.size(); ++index) {
    costs.at(index) = std::max(ap50_without(static_cast<ErrorKind>(index), tally) - ap50, 0.0);
  }
  return costs;
}

}  // namespace dnv2::detect
