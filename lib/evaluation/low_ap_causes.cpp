#include "evaluation/low_ap_causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>
#include <optional>

#include "base/log.h"
#include "base/text.h"
#include "evaluation/advice.h"

namespace dnv2::evaluation {
namespace {

using spec::ClusteringAlgorithm;

struct Finding {
  Cause cause{};
  std::string text;
};

std::string counted(std::int64_t count, std::string_view noun, std::string_view plural = "s") {
  return fmt::format("{} {}", fmt::group_digits(count), noun_for(count, noun, plural));
}

// Returns text such as "3 to 9 pixels wide and 4 to 12 high, against minimum_height: 25".
std::string against_limits(const detect::BoxSizes& sizes, const spec::ClassEvaluation& rules) {
  std::vector<std::string> broken;
  const auto check = [&](std::string_view side, detect::Span span, int least, int greatest) {
    if (span.least < least) broken.push_back(fmt::format("minimum_{}: {}", side, least));
    if (span.greatest > greatest) broken.push_back(fmt::format("maximum_{}: {}", side, greatest));
  };
  check("width", sizes.widths, rules.minimum_size.width, rules.maximum_size.width);
  check("height", sizes.heights, rules.minimum_size.height, rules.maximum_size.height);
  return fmt::format("{:.1f} to {:.1f} pixels wide and {:.1f} to {:.1f} high, against {}",
                     sizes.widths.least, sizes.widths.greatest, sizes.heights.least,
                     sizes.heights.greatest, fmt::join(broken, " and "));
}

// Follows one class through the stages of detection, to find the first that loses most objects.
class LowApAnalysis {
 public:
  LowApAnalysis(const spec::Experiment& experiment, std::size_t index,
                const detect::ClassMetrics& metrics, const detect::Trace& trace)
      : mode_(experiment.evaluation.mode),
        clustering_(experiment.classes[index].clustering),
        rules_(experiment.classes[index].evaluation),
        metrics_(metrics),
        trace_(trace) {}

  Finding finding() const {
    if (metrics_.labels == 0) return missing_labels();
    if (const auto found = has_cells() ? lost_cells() : std::nullopt) return *found;
    if (is_scarce(metrics_.detections)) return missing_detections();
    return is_scarce(metrics_.matches) ? missing_matches() : outranked_matches();
  }

  std::string counts() const {
    std::vector<std::string> parts = {counted(metrics_.labels, "label")};
    if (has_cells()) parts.push_back(counted(trace_.coverage.passed, "candidate"));
    parts.push_back(counted(clusters(), has_cells() ? "cluster" : "detection"));
    parts.push_back(counted(metrics_.matches, "match", "es"));
    if (metrics_.excluded_labels > 0) {
      parts.front() += fmt::format(" and {} that evaluation_box_config excludes",
                                   fmt::group_digits(metrics_.excluded_labels));
    }
    return fmt::to_string(fmt::join(parts, ", "));
  }

 private:
  bool has_cells() const { return trace_.coverage.seen > 0; }
  std::int64_t clusters() const { return metrics_.detections + metrics_.excluded_detections; }
  // Returns whether `count` is too small to reach a recall of 25%.
  bool is_scarce(std::int64_t count) const { return 4 * count < metrics_.labels; }

  Finding missing_labels() const {
    if (metrics_.excluded_labels > 0) {
      return {Cause::kExcludedLabels, fmt::format("In the network's input its labels are {}.",
                                                  against_limits(trace_.excluded_labels, rules_))};
    }
    if (trace_.recorded_labels > 0) {
      return {Cause::kCroppedLabels,
              fmt::format("The records have {}, but none is left in the network's input.",
                          counted(trace_.recorded_labels, "label"))};
    }
    return {Cause::kNoLabels, "The evaluated frames have no label of this class."};
  }

  static std::string stopped_at(const detect::Gate& gate, std::string_view noun,
                                std::string_view measure, std::string_view field, float limit) {
    if (gate.passed > 0) {
      return fmt::format("Only {} of {} {} {} ({}).", fmt::group_digits(gate.passed),
                         counted(gate.seen, noun), gate.passed == 1 ? "passes" : "pass", field,
                         limit);
    }
    return fmt::format("The highest {} is {:.3g}, against {}: {}.", measure, gate.best, field,
                       limit);
  }

  std::optional<Finding> lost_cells() const {
    if (is_scarce(trace_.coverage.passed)) {
      if (trace_.non_finite_cells > trace_.coverage.passed) {
        return Finding{Cause::kNotFinite, fmt::format("The output is not finite in {}.",
                                                      counted(trace_.non_finite_cells, "cell"))};
      }
      constexpr float kFaintCoverage = 0.1F;
      return Finding{
          trace_.coverage.best < kFaintCoverage ? Cause::kFaintCoverage : Cause::kCoverageThreshold,
          stopped_at(trace_.coverage, "cell", "coverage", "coverage_threshold",
                     clustering_.coverage_threshold)};
    }
    if (clustering_.algorithm != ClusteringAlgorithm::kNms) {
      if (const auto found = lost_in_dbscan()) return found;
    }
    if (clustering_.algorithm != ClusteringAlgorithm::kDbscan &&
        is_scarce(trace_.nms_confidence.passed)) {
      return Finding{Cause::kNmsConfidence,
                     stopped_at(trace_.nms_confidence, "candidate", "coverage",
                                "nms_confidence_threshold", clustering_.nms_confidence_threshold)};
    }
    return std::nullopt;
  }

  std::optional<Finding> lost_in_dbscan() const {
    const detect::Gate& height = trace_.cluster_height;
    if (is_scarce(height.seen) && 2 * trace_.density.passed < trace_.density.seen) {
      return Finding{Cause::kSparseCandidates,
                     stopped_at(trace_.density, "candidate", "sum of coverages among neighbours",
                                "dbscan_min_samples", clustering_.dbscan_min_samples)};
    }
    if (is_scarce(height.seen)) {
      return Finding{Cause::kMergedByDbscan,
                     fmt::format("The candidates form only {}, with dbscan_eps: {}.",
                                 counted(height.seen, "cluster"), clustering_.dbscan_eps)};
    }
    if (is_scarce(height.passed)) {
      return Finding{Cause::kLowClusters, stopped_at(height, "cluster", "cluster, in pixels,",
                                                     "minimum_bounding_box_height",
                                                     clustering_.minimum_bounding_box_height)};
    }
    if (is_scarce(trace_.cluster_confidence.passed)) {
      return Finding{
          Cause::kDbscanConfidence,
          stopped_at(trace_.cluster_confidence, "cluster", "confidence of a cluster",
                     "dbscan_confidence_threshold", clustering_.dbscan_confidence_threshold)};
    }
    return std::nullopt;
  }

  Finding missing_detections() const {
    if (!is_scarce(clusters())) {
      return {Cause::kExcludedDetections,
              fmt::format("The size limits exclude {}: {}.",
                          counted(metrics_.excluded_detections, "detection"),
                          against_limits(trace_.excluded_detections, rules_))};
    }
    if (!has_cells()) {
      return {Cause::kFewInFiles,
              fmt::format("The files have {} of this class.", counted(clusters(), "detection"))};
    }
    return {Cause::kMergedByNms,
            fmt::format("NMS keeps {} of {}, with nms_iou_threshold: {}.", clusters(),
                        counted(trace_.nms_confidence.passed, "candidate"),
                        clustering_.nms_iou_threshold)};
  }

  Finding missing_matches() const {
    const std::string overlap =
        stopped_at(trace_.overlap, "detection", "IoU with a label",
                   "minimum_detection_ground_truth_overlap", rules_.minimum_overlap);
    if (!has_cells()) return {Cause::kMisplacedInFiles, overlap};
    if (is_scarce(trace_.overlap.passed + trace_.near_misses)) return {Cause::kMisplaced, overlap};
    return {Cause::kLooseBoxes,
            fmt::format("{} Half that IoU is reached by {}.", overlap,
                        counted(trace_.overlap.passed + trace_.near_misses, "detection"))};
  }

  Finding outranked_matches() const {
    if (metrics_.matches == 1 && mode_ == spec::AveragePrecisionMode::kIntegrate) {
      return {Cause::kLoneMatch,
              "INTEGRATE gives nothing for the last match, and there is only one."};
    }
    const std::int64_t false_alarms = metrics_.detections - metrics_.matches;
    const std::int64_t duplicates = trace_.overlap.passed - metrics_.matches;
    const std::string text =
        fmt::format("The matches are buried among {}, of which {} repeat a match.",
                    counted(false_alarms, "false detection"), fmt::group_digits(duplicates));
    if (2 * duplicates > false_alarms) return {Cause::kDuplicates, text};
    return {
        metrics_.excluded_labels > metrics_.labels ? Cause::kAlarmsOnExcluded : Cause::kFalseAlarms,
        text};
  }

  spec::AveragePrecisionMode mode_;
  const spec::Clustering& clustering_;
  const spec::ClassEvaluation& rules_;
  const detect::ClassMetrics& metrics_;
  const detect::Trace& trace_;
};

}  // namespace

std::string_view stage_name(Stage stage) {
  constexpr std::array kNames = {"labels", "candidates", "clusters", "matches"};
  return kNames.at(static_cast<std::size_t>(stage));
}

std::vector<Diagnosis> diagnose(const spec::Experiment& experiment, const detect::Metrics& metrics,
                                std::span<const detect::Trace> traces) {
  std::vector<Diagnosis> diagnoses;
  for (std::size_t index = 0; index < metrics.classes.size(); ++index) {
    const detect::ClassMetrics& target = metrics.classes[index];
    if (target.average_precision >= kLowPrecision) continue;
    const LowApAnalysis analysis(experiment, index, target, traces[index]);
    const auto [cause, finding] = analysis.finding();
    const auto [stage, advice] =
        advise(cause, experiment.classes[index].clustering, experiment.recipe);
    diagnoses.push_back(
        {target.name, target.average_precision, stage, analysis.counts(), finding, advice});
  }
  return diagnoses;
}

void warn_about(const Diagnosis& diagnosis) {
  log::warning("{:?} has an AP of {}%, and is lost at the {}: {}.\n  {}\n  {}",
               diagnosis.class_name, format_percent(diagnosis.average_precision),
               stage_name(diagnosis.stage), diagnosis.counts, diagnosis.finding, diagnosis.advice);
}

std::string list_by_stage(std::span<const Diagnosis> diagnoses) {
  std::map<Stage, std::vector<std::string_view>> names;
  for (const Diagnosis& diagnosis : diagnoses) {
    names[diagnosis.stage].push_back(diagnosis.class_name);
  }
  std::vector<std::string> parts;
  parts.reserve(names.size());
  for (const auto& [stage, classes] : names) {
    parts.push_back(fmt::format("at the {}: {}", stage_name(stage), fmt::join(classes, ", ")));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace dnv2::evaluation
