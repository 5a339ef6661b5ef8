// Says where a class with a low AP was lost, and what to look at.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "detect/boxes/trace.h"
#include "detect/metrics/metrics.h"
#include "spec/experiment.h"

namespace dnv2::evaluation {

// Above the 1/11 that SAMPLE gives for one lucky detection.
inline constexpr double kLowPrecision = 0.1;

enum class Stage { kLabels, kCandidates, kClusters, kMatches };

std::string_view stage_name(Stage stage);

struct Diagnosis {
  std::string class_name;
  double average_precision = 0;
  Stage stage{};
  std::string counts;   // "12 labels, 0 candidates, 0 clusters, 0 matches"
  std::string finding;  // sentences with the figures that show it
  std::string advice;   // sentences that name the fields

  // Whether more training may be all that it needs.
  bool may_pass() const { return stage != Stage::kLabels; }
};

// One for each class whose AP is below kLowPrecision. Traces that saw no cells stand for
// detections that were read from files.
std::vector<Diagnosis> diagnose(const spec::Experiment& experiment, const detect::Metrics& metrics,
                                std::span<const detect::Trace> traces);

void warn_about(const Diagnosis& diagnosis);

// Only the stages: "at the candidates: car, bus; at the matches: van".
std::string list_by_stage(std::span<const Diagnosis> diagnoses);

}  // namespace dnv2::evaluation
