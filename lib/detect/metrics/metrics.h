// Average precision, exact, by TAO's formulas and by COCO's. docs/evaluation.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "detect/metrics/matching.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// What the detections above a confidence achieve. The shares are from 0 to 1.
struct OperatingPoint {
  float threshold = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

// From 0 to 1.
struct CocoPrecision {
  double ap50 = 0;
  double ap50_95 = 0;
};

// `labels` and `detections` are what the size filter left.
struct ClassMetrics {
  std::string name;
  double average_precision = 0;  // from 0 to 1
  std::int64_t labels = 0;
  std::int64_t excluded_labels = 0;
  std::int64_t detections = 0;
  std::int64_t excluded_detections = 0;
  std::int64_t matches = 0;
  // The best precision at or beyond each recall of 0, 0.01, ... 1.
  std::vector<double> precision_curve;
  std::optional<OperatingPoint> best_f1;  // if there is a match
  std::optional<CocoPrecision> coco;      // if there is a label, excluded or not
  bool is_in_mean = true;                 // TAO counts a class without labels, as 0

  // Of all the detections.
  std::optional<double> precision() const { return fraction_of(detections); }
  std::optional<double> recall() const { return fraction_of(labels); }

 private:
  std::optional<double> fraction_of(std::int64_t total) const {
    return total > 0 ? std::optional(static_cast<double>(matches) / total) : std::nullopt;
  }
};

struct Metrics {
  std::vector<ClassMetrics> classes;  // in the experiment's order
  double mean_average_precision = 0;  // from 0 to 1
  std::optional<CocoPrecision> coco;  // the mean over the classes that have labels
};

// Give the frames in the dataset's order, which breaks ties in confidence.
Metrics compute_metrics(const spec::Experiment& experiment, std::span<const FrameMatches> frames);

}  // namespace dnv2::detect
