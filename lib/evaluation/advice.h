// The causes of a low AP, and what to do about each.
#pragma once

#include <string>

#include "evaluation/low_ap_causes.h"
#include "spec/experiment.h"

namespace dnv2::evaluation {

enum class Cause {
  kNoLabels,
  kCroppedLabels,
  kExcludedLabels,
  kNotFinite,
  kFaintCoverage,
  kCoverageThreshold,
  kSparseCandidates,
  kMergedByDbscan,
  kLowClusters,
  kDbscanConfidence,
  kNmsConfidence,
  kMergedByNms,
  kFewInFiles,
  kExcludedDetections,
  kMisplaced,
  kMisplacedInFiles,
  kLooseBoxes,
  kLoneMatch,
  kDuplicates,
  kAlarmsOnExcluded,
  kFalseAlarms,
};

struct Advice {
  Stage stage{};
  std::string text;
};

Advice advise(Cause cause, const spec::Clustering& clustering, spec::Recipe recipe);

}  // namespace dnv2::evaluation
