#include "evaluation/low_ap_causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>
#include <optional>

#include "base/log.h"
#include "base/text.h"

namespace dnv2::evaluation {
namespace {

using spec::ClusteringAlgorithm;
using enum Stage;

struct Finding {
  Stage stage{};
  std::string text;
  std::string advice;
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
        is_modern_(experiment.recipe == spec::Recipe::kModern),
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
  bool ends_in_nms() const { return clustering_.algorithm != ClusteringAlgorithm::kDbscan; }
  bool has_cells() const { return trace_.coverage.seen > 0; }
  std::int64_t clusters() const { return metrics_.detections + metrics_.excluded_detections; }
  // Returns whether `count` is too small to reach a recall of 25%.
  bool is_scarce(std::int64_t count) const { return 4 * count < metrics_.labels; }

  // Returns the advice to make `change` in the spec's clustering settings.
  std::string adjust(std::string_view change) const {
    return fmt::format("In postprocessing_config, {}{}.", change,
                       is_modern_ ? ", beside clustering_algorithm: NMS" : "");
  }

  Finding missing_labels() const {
    if (metrics_.excluded_labels > 0) {
      return {kLabels,
              fmt::format("In the network's input its labels are {}.",
                          against_limits(trace_.excluded_labels, rules_)),
              "Widen the limits in evaluation_box_config, or enlarge the input."};
    }
    if (trace_.recorded_labels > 0) {
      return {kLabels,
              fmt::format("The records have {}, but none is left in the network's input.",
                          counted(trace_.recorded_labels, "label")),
              "Look at enable_auto_resize, crop_* and min_bbox_* in "
              "augmentation_config.preprocessing."};
    }
    return {kLabels, "The evaluated frames have no label of this class.",
            "Check that target_class_mapping names it as the labels do, and that the validation "
            "split has some."};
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

  Finding missing_candidates() const {
    if (trace_.non_finite_cells > trace_.coverage.passed) {
      return {
          kCandidates,
          fmt::format("The output is not finite in {}.", counted(trace_.non_finite_cells, "cell")),
          fmt::format("The weights have diverged. Train again with a lower {}.",
                      is_modern_ ? "extensions.peak_learning_rate" : "max_learning_rate")};
    }
    constexpr float kFaintCoverage = 0.1F;
    return {kCandidates,
            stopped_at(trace_.coverage, "cell", "coverage", "coverage_threshold",
                       clustering_.coverage_threshold),
            trace_.coverage.best < kFaintCoverage
                ? "The network has hardly learnt this class. Check that the training set has it, "
                  "and raise num_epochs or its class_weight."
                : adjust("lower coverage_threshold")};
  }

  std::optional<Finding> lost_cells() const {
    if (is_scarce(trace_.coverage.passed)) return missing_candidates();
    if (clustering_.algorithm != ClusteringAlgorithm::kNms) {
      if (const auto found = lost_in_dbscan()) return found;
    }
    if (ends_in_nms() && is_scarce(trace_.nms_confidence.passed)) {
      return Finding{kClusters,
                     stopped_at(trace_.nms_confidence, "candidate", "coverage",
                                "nms_confidence_threshold", clustering_.nms_confidence_threshold),
                     adjust("lower nms_confidence_threshold")};
    }
    return std::nullopt;
  }

  std::optional<Finding> lost_in_dbscan() const {
    const detect::Gate& height = trace_.cluster_height;
    if (is_scarce(height.seen) && 2 * trace_.density.passed < trace_.density.seen) {
      return Finding{
          kClusters,
          stopped_at(trace_.density, "candidate", "sum of coverages among neighbours",
                     "dbscan_min_samples", clustering_.dbscan_min_samples),
          "The coverage is faint, or the objects span too few cells. Train longer, or change "
          "the clustering. " +
              adjust(clustering_.dbscan_min_samples > 1
                         ? "lower dbscan_min_samples or raise dbscan_eps"
                         : "raise dbscan_eps or set clustering_algorithm: NMS")};
    }
    if (is_scarce(height.seen)) {
      return Finding{
          kClusters,
          fmt::format("The candidates form only {}, with dbscan_eps: {}.",
                      counted(height.seen, "cluster"), clustering_.dbscan_eps),
          adjust("lower dbscan_eps if neighbours merge, and otherwise coverage_threshold")};
    }
    if (is_scarce(height.passed)) {
      return Finding{
          kClusters,
          stopped_at(height, "cluster", "cluster, in pixels,", "minimum_bounding_box_height",
                     clustering_.minimum_bounding_box_height),
          adjust("lower minimum_bounding_box_height")};
    }
    if (is_scarce(trace_.cluster_confidence.passed)) {
      return Finding{
          kClusters,
          stopped_at(trace_.cluster_confidence, "cluster", "confidence of a cluster",
                     "dbscan_confidence_threshold", clustering_.dbscan_confidence_threshold),
          adjust("lower dbscan_confidence_threshold")};
    }
    return std::nullopt;
  }

  Finding missing_detections() const {
    if (!is_scarce(clusters())) {
      return {kMatches,
              fmt::format("The size limits exclude {}: {}.",
                          counted(metrics_.excluded_detections, "detection"),
                          against_limits(trace_.excluded_detections, rules_)),
              "Widen the limits in evaluation_box_config. If the labels are within them, train "
              "longer."};
    }
    if (!has_cells()) {
      return {kClusters,
              fmt::format("The files have {} of this class.", counted(clusters(), "detection")),
              "Check the class's name in the files, and the thresholds of the program that wrote "
              "them."};
    }
    return {kClusters,
            fmt::format("NMS keeps {} of {}, with nms_iou_threshold: {}.", clusters(),
                        counted(trace_.nms_confidence.passed, "candidate"),
                        clustering_.nms_iou_threshold),
            adjust("raise nms_iou_threshold if neighbours merge, and otherwise lower "
                   "the thresholds on coverage")};
  }

  Finding missing_matches() const {
    const std::string overlap =
        stopped_at(trace_.overlap, "detection", "IoU with a label",
                   "minimum_detection_ground_truth_overlap", rules_.minimum_overlap);
    if (!has_cells()) {
      return {kMatches, overlap,
              "Check that the files' boxes are x1 y1 x2 y2 in pixels of the source image, and that "
              "their classes are in the right order."};
    }
    const std::int64_t nearby = trace_.overlap.passed + trace_.near_misses;
    if (is_scarce(nearby)) {
      return {kMatches, overlap,
              "The detections are not where the labels are. Train longer, and check that "
              "target_classes and augmentation_config.preprocessing are as in training."};
    }
    return {
        kMatches,
        fmt::format("{} Half that IoU is reached by {}.", overlap, counted(nearby, "detection")),
        "The boxes are too loose. Train longer, enlarge the input if the objects are small, "
        "or lower minimum_detection_ground_truth_overlap."};
  }

  Finding outranked_matches() const {
    if (metrics_.matches == 1 && mode_ == spec::AveragePrecisionMode::kIntegrate) {
      return {kMatches, "INTEGRATE gives nothing for the last match, and there is only one.",
              "Validate on more frames, or set average_precision_mode: SAMPLE."};
    }
    const std::int64_t false_alarms = metrics_.detections - metrics_.matches;
    const std::int64_t duplicates = trace_.overlap.passed - metrics_.matches;
    const std::string text =
        fmt::format("The matches are buried among {}, of which {} repeat a match.",
                    counted(false_alarms, "false detection"), fmt::group_digits(duplicates));
    if (2 * duplicates > false_alarms) {
      return {kMatches, text,
              "One object gives several boxes. " +
                  adjust(ends_in_nms() ? "lower nms_iou_threshold" : "raise dbscan_eps")};
    }
    if (metrics_.excluded_labels > metrics_.labels) {
      return {kMatches, text,
              "A detection on an excluded label counts as false. Widen the limits in "
              "evaluation_box_config."};
    }
    return {kMatches, text,
            "Look for objects that have no label, or that target_class_mapping leaves out. If "
            "there are none, raise num_epochs."};
  }

  spec::AveragePrecisionMode mode_;
  bool is_modern_;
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
    const auto [stage, finding, advice] = analysis.finding();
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
