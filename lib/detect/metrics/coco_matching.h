// Matches one class's detections in one frame to its labels, as pycocotools does.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/ignored_box.h"
#include "detect/boxes/decoder.h"

namespace dnv2::detect {

// The number of COCO's IoU thresholds: 0.5, 0.55, ... 0.95.
inline constexpr int kCocoOverlaps = 10;

// Whether one detection matched a label at each IoU threshold, by COCO's rules.
struct CocoMatchResult {
  float confidence = 0;
  std::uint32_t matches = 0;  // bit i is set if the detection matches at IoU threshold i
  // Bit i is set if the detection has no match at threshold i, but lies on an ignored box.
  std::uint32_t ignored = 0;

  bool is_match(int overlap) const { return (matches >> overlap & 1U) != 0; }
  bool is_ignored(int overlap) const { return (ignored >> overlap & 1U) != 0; }
};

// COCO scores only a frame's 100 surest detections. That is too few for one that is seen in tiles.
constexpr std::size_t most_scored_detections(bool is_tiled) { return is_tiled ? 100'000 : 100; }

// The areas of the boxes that count, in square pixels.
struct AreaRange {
  float least = -std::numeric_limits<float>::infinity();
  float most = std::numeric_limits<float>::infinity();

  bool excludes(const Box& box) const { return box.area() < least || box.area() > most; }
};

// Returns a detection's greatest overlap with an ignored box of its class. The overlap with a crowd
// is the fraction of the detection inside it. With any other box it is the IoU.
double ignored_overlap(const Detection& detection, std::span<const IgnoredBox> ignored);

// `ranked` is in descending confidence. Unlike in TAO, a detection takes the best label that is
// still unmatched, and the last one in a tie. It is ignored if that label is outside `areas`, or if
// it has no label and is outside them itself.
std::vector<CocoMatchResult> match_as_coco(std::span<const Box> labels,
                                           std::span<const Detection> ranked,
                                           std::span<const IgnoredBox> ignored,
                                           AreaRange areas = {});

}  // namespace dnv2::detect
