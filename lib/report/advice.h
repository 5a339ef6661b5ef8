// The causes of a low AP, and what to do about each.
#pragma once

#include <string>

#include "report/diagnosis.h"
#include "spec/clustering.h"

namespace dnv2::report {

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

Advice advise(Cause cause, const spec::Clustering& clustering);

}  // namespace dnv2::report
