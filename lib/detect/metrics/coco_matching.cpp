#include "detect/metrics/coco_matching.h"

#include <algorithm>
#include <utility>

#include "detect/boxes/overlap.h"

namespace dnv2::detect {
namespace {

// Returns COCO's IoU threshold with this index, less a margin for the rounding of scaled boxes.
double coco_threshold(int overlap) { return 0.5 + 0.05 * overlap - 1e-5; }

struct LabelOverlap {
  std::size_t label = 0;
  bool counts = true;
  double iou = 0;

  std::pair<bool, double> rank() const { return {counts, iou}; }
};

std::vector<LabelOverlap> overlapping_labels(const Box& detected, std::span<const Box> labels,
                                             AreaRange areas) {
  std::vector<LabelOverlap> candidates;
  for (std::size_t label = 0; label < labels.size(); ++label) {
    const double iou = area_iou(detected, labels[label]);
    if (iou >= coco_threshold(0))
      candidates.push_back({label, !areas.excludes(labels[label]), iou});
  }
  return candidates;
}

}  // namespace

double ignored_overlap(const Detection& detection, std::span<const IgnoredBox> ignored) {
  const Box& found = detection.box;
  double best = 0;
  for (const auto& [class_index, box, is_crowd] : ignored) {
    const double width = std::min(found.x2, box.x2) - std::max(found.x1, box.x1);
    const double height = std::min(found.y2, box.y2) - std::max(found.y1, box.y1);
    if (class_index != detection.class_index || !(width > 0 && height > 0)) continue;
    best = std::max(best, is_crowd ? width * height / found.width() / found.height()
                                   : double{area_iou(found, box)});
  }
  return best;
}

std::vector<CocoMatchResult> match_as_coco(std::span<const Box> labels,
                                           std::span<const Detection> ranked,
                                           std::span<const IgnoredBox> ignored, AreaRange areas) {
  std::vector<CocoMatchResult> results;
  std::vector<std::uint32_t> taken(labels.size());
  for (const Detection& detection : ranked) {
    CocoMatchResult& result = results.emplace_back(detection.confidence);
    const std::vector<LabelOverlap> candidates = overlapping_labels(detection.box, labels, areas);
    const double on_ignored = ignored_overlap(detection, ignored);
    for (int overlap = 0; overlap < kCocoOverlaps; ++overlap) {
      const std::uint32_t bit = 1U << overlap;
      const LabelOverlap* best = nullptr;
      for (const LabelOverlap& candidate : candidates) {
        if ((taken[candidate.label] & bit) != 0 || candidate.iou < coco_threshold(overlap))
          continue;
        if (!best || candidate.rank() >= best->rank()) best = &candidate;
      }
      if (best) {
        taken[best->label] |= bit;
        (best->counts ? result.matches : result.ignored) |= bit;
      } else if (on_ignored >= coco_threshold(overlap) || areas.excludes(detection.box)) {
        result.ignored |= bit;
      }
    }
  }
  return results;
}

}  // namespace dnv2::detect
