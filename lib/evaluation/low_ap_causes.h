// Explains a low AP: finds the stage at which a class's objects are lost, and suggests a remedy.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "detect/boxes/trace.h"
#include "detect/metrics/metrics.h"
#include "spec/experiment.h"

namespace dnv2::evaluation {

// An AP below this is diagnosed. It exceeds the 1/11 that SAMPLE mode gives one lucky detection.
inline constexpr double kLowPrecision = 0.1;

enum class Stage { kLabels, kCandidates, kClusters, kMatches };

std::string_view stage_name(Stage stage);

struct Diagnosis {
  std::string class_name;
  double average_precision = 0;
  Stage stage{};
  std::string counts;   // the count at each stage, as in "12 labels, 0 candidates, 0 clusters, ..."
  std::string finding;  // what went wrong, with the figures that show it
  std::string advice;   // what to try, naming the spec's fields

  // Returns whether more training alone might fix the problem.
  bool may_need_only_training() const { return stage != Stage::kLabels; }
};

// Returns a diagnosis for each class whose AP is below kLowPrecision. If a class's trace counts no
// grid cells, the detections are taken to have come from files, not from a network.
std::vector<Diagnosis> diagnose(const spec::Experiment& experiment, const detect::Metrics& metrics,
                                std::span<const detect::Trace> traces);

void warn_about(const Diagnosis& diagnosis);

// Lists the classes by stage, as in "at the candidates: car, bus; at the matches: van".
std::string list_by_stage(std::span<const Diagnosis> diagnoses);

}  // namespace dnv2::evaluation
