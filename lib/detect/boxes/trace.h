// Counts how many of a class's labels, cells and detections survive each stage, to explain a low
// AP. Every field is a sum, minimum or maximum, so frames can be merged in any order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/geometry.h"

namespace dnv2::detect {

// Counts the values tested against one threshold and those that passed, and keeps the highest.
struct Gate {
  std::int64_t seen = 0;
  std::int64_t passed = 0;
  float best = 0;

  // Records one tested value, and returns `passes`.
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
  std::int64_t recorded_labels = 0;  // labels in the records, before preprocessing
  BoxSizes excluded_labels;
  std::int64_t non_finite_cells = 0;
  Gate coverage;  // cells tested against the coverage threshold
  // Candidates tested by DBSCAN; those that join a cluster pass. If any pass, `best` is inexact.
  Gate density;
  Gate cluster_height;
  Gate cluster_confidence;
  Gate nms_confidence;  // cells tested against NMS's confidence threshold
  BoxSizes excluded_detections;
  // Detections tested against the IoU needed to match a label. Duplicates of a match pass too.
  Gate overlap;
  std::int64_t near_misses = 0;  // detections short of the required IoU by at most half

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
