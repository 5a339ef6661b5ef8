// What became of a class on its way from labels and cells to matches, kept to explain a low AP.
// All are sums and extremes, so frames can be merged in any order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/geometry.h"

namespace dnv2::detect {

// A threshold that things must pass.
struct Gate {
  std::int64_t seen = 0;
  std::int64_t passed = 0;
  float best = 0;

  // Returns `passes`.
  bool note(float value, bool passes) {
    merge({1, passes ? 1 : 0, value});
    return passes;
  }
  void merge(const Gate& other) {
    seen += other.seen;
    passed += other.passed;
    best = std::max(best, other.best);
  }
};

struct Span {
  float least = std::numeric_limits<float>::infinity();
  float greatest = 0;

  void merge(const Span& other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }
};

struct BoxSizes {
  Span widths;
  Span heights;

  void note(const Box& box) { merge({{box.width(), box.width()}, {box.height(), box.height()}}); }
  void merge(const BoxSizes& other) {
    widths.merge(other.widths);
    heights.merge(other.heights);
  }
};

struct Trace {
  std::int64_t recorded_labels = 0;  // before preprocessing
  BoxSizes excluded_labels;
  std::int64_t non_finite_cells = 0;
  Gate coverage;  // cells; those that pass are the candidates
  // Candidates; those that pass are in a cluster. `best` is exact only if none does.
  Gate density;
  Gate cluster_height;
  Gate cluster_confidence;
  Gate nms_confidence;  // cells
  BoxSizes excluded_detections;
  Gate overlap;                  // detections; those that pass are matches or their duplicates
  std::int64_t near_misses = 0;  // detections that fail it, with half the IoU or more

  void merge(const Trace& other) {
    recorded_labels += other.recorded_labels;
    excluded_labels.merge(other.excluded_labels);
    non_finite_cells += other.non_finite_cells;
    coverage.merge(other.coverage);
    density.merge(other.density);
    cluster_height.merge(other.cluster_height);
    cluster_confidence.merge(other.cluster_confidence);
    nms_confidence.merge(other.nms_confidence);
    excluded_detections.merge(other.excluded_detections);
    overlap.merge(other.overlap);
    near_misses += other.near_misses;
  }
};

}  // namespace dnv2::detect
