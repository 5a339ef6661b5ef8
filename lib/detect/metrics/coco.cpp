#include "detect/metrics/coco.h"

#include <algorithm>
#include <cstddef>

#include "detect/boxes/overlap.h"

namespace dnv2::detect {
namespace {

constexpr std::size_t kMostCocoDetections = 100;

// Returns COCO's IoU threshold with this index, less a margin for the rounding of scaled boxes.
double coco_threshold(int overlap) { return 0.5 + 0.05 * overlap - 1e-5; }

struct LabelOverlap {
  std::size_t label = 0;
  double iou = 0;
};

std::vector<LabelOverlap> overlapping_labels(const Box& detected, std::span<const Box> labels) {
  std::vector<LabelOverlap> candidates;
  for (std::size_t label = 0; label < labels.size(); ++label) {
    const double iou = area_iou(detected, labels[label]);
    if (iou >= coco_threshold(0)) candidates.push_back({label, iou});
  }
  return candidates;
}

}  // namespace

// Matches one class's detections by COCO's rules, as pycocotools does for boxes of all areas. Only
// the first 100 of `ranked`, which is in descending confidence, count. Unlike in TAO, a detection
// takes the best label that is still unmatched, and the last one in a tie.
std::vector<CocoVerdict> match_as_coco(std::span<const Box> labels,
                                       std::span<const Detection> ranked) {
  std::vector<CocoVerdict> results;
  std::vector<std::uint32_t> taken(labels.size());
  for (const Detection& detection : ranked.first(std::min(ranked.size(), kMostCocoDetections))) {
    CocoVerdict& result = results.emplace_back(detection.confidence);
    const std::vector<LabelOverlap> candidates = overlapping_labels(detection.box, labels);
    for (int overlap = 0; overlap < kCocoOverlaps; ++overlap) {
      const std::uint32_t bit = 1U << overlap;
      const LabelOverlap* best = nullptr;
      for (const LabelOverlap& candidate : candidates) {
        const bool is_free = (taken[candidate.label] & bit) == 0;
        if (is_free && candidate.iou >= (best ? best->iou : coco_threshold(overlap)))
          best = &candidate;
      }
      if (!best) continue;
      taken[best->label] |= bit;
      result.matches |= bit;
    }
  }
  return results;
}

}  // namespace dnv2::detect
