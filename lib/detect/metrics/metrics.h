// Computes average precision by TAO's formulas, exactly, and by COCO's. See docs/evaluation.md.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/best_threshold.h"
#include "detect/metrics/matching.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// Precision, recall and F1, each from 0 to 1, of the detections above a confidence threshold.
struct OperatingPoint {
  float threshold = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

// COCO's average precisions, from 0 to 1.
struct CocoPrecision {
  double ap50 = 0;
  double ap50_95 = 0;
};

// The metrics of one class. `labels` and `detections` count only boxes within the evaluated sizes.
struct ClassMetrics {
  std::string name;
  double average_precision = 0;  // AP, from 0 to 1
  std::int64_t labels = 0;
  std::int64_t excluded_labels = 0;
  std::int64_t detections = 0;
  std::int64_t excluded_detections = 0;
  std::int64_t matches = 0;
  // The best precision at or beyond each recall of 0, 0.01, ... 1.
  std::vector<double> precision_curve;
  // The operating point with the highest F1; absent if no detection matched.
  std::optional<OperatingPoint> best_f1;
  // COCO's APs; absent if the class has no label of any size.
  std::optional<CocoPrecision> coco;
  // Whether the mAP includes this class. One without labels counts as 0 in TAO's scoring, and is
  // left out in exact scoring.
  bool is_in_mean = true;

  // These give the precision and recall over all detections, with no confidence threshold.
  std::optional<double> precision() const { return fraction_of(detections); }
  std::optional<double> recall() const { return fraction_of(labels); }

 private:
  std::optional<double> fraction_of(std::int64_t total) const {
    return total > 0 ? std::optional(static_cast<double>(matches) / total) : std::nullopt;
  }
};

struct Metrics {
  std::vector<ClassMetrics> classes;  // each class's metrics, in the experiment's order
  double mean_average_precision = 0;  // mAP, from 0 to 1
  std::optional<CocoPrecision> coco;  // COCO's APs, averaged over the classes that have labels
};

// Returns COCO's AP of one class at one IoU, from the precision after each of its matches.
double coco_average_precision(std::span<const double> precisions, std::int64_t labels);

// Returns COCO's APs of one class. `results` are those of all frames, in the dataset's order.
CocoPrecision coco_precision(std::vector<CocoMatchResult> results, std::int64_t labels);

std::optional<CocoPrecision> mean_of(std::span<const CocoPrecision> classes);

// Computes the metrics. `frames` must be in the dataset's order, which breaks ties in confidence.
Metrics compute_metrics(const spec::Experiment& experiment, std::span<const FrameMatches> frames);

// Returns each class's best-F1 threshold, for the clustering that the experiment gives that class.
std::vector<BestThreshold> best_thresholds(const spec::Experiment& experiment,
                                           const Metrics& metrics);

}  // namespace dnv2::detect
