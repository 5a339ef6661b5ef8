#include "evaluation/advice.h"

#include <fmt/format.h>

#include <string_view>

#include "base/error.h"

namespace dnv2::evaluation {
namespace {

// These depend on neither the clustering nor the recipe.
Advice advise_on_labels_or_matches(Cause cause) {
  using enum Cause;
  using enum Stage;
  switch (cause) {
    case kNoLabels:
      return {kLabels,
              "Check that target_class_mapping names it as the labels do, and that the validation "
              "split has some."};
    case kCroppedLabels:
      return {kLabels,
              "Look at enable_auto_resize, crop_* and min_bbox_* in "
              "augmentation_config.preprocessing."};
    case kExcludedLabels:
      return {kLabels, "Widen the limits in evaluation_box_config, or enlarge the input."};
    case kExcludedDetections:
      return {kMatches,
              "Widen the limits in evaluation_box_config. If the labels are within them, train "
              "longer."};
    case kMisplaced:
      return {kMatches,
              "The detections are not where the labels are. Train longer, and check that "
              "target_classes and augmentation_config.preprocessing are as in training."};
    case kMisplacedInFiles:
      return {kMatches,
              "Check that the files' boxes are x1 y1 x2 y2 in pixels of the source image, and that "
              "their classes are in the right order."};
    case kLooseBoxes:
      return {kMatches,
              "The boxes are too loose. Train longer, enlarge the input if the objects are small, "
              "or lower minimum_detection_ground_truth_overlap."};
    case kLoneMatch:
      return {kMatches, "Validate on more frames, or set average_precision_mode: SAMPLE."};
    case kAlarmsOnExcluded:
      return {kMatches,
              "A detection on an excluded label counts as false. Widen the limits in "
              "evaluation_box_config."};
    case kFalseAlarms:
      return {kMatches,
              "Look for objects that have no label, or that target_class_mapping leaves out. If "
              "there are none, raise num_epochs."};
    default:
      throw Error("unknown cause of a low AP");
  }
}

}  // namespace

Advice advise(Cause cause, const spec::Clustering& clustering, spec::Recipe recipe) {
  using enum Cause;
  using enum Stage;
  const bool ends_in_nms = clustering.algorithm != spec::ClusteringAlgorithm::kDbscan;
  const bool is_modern = recipe == spec::Recipe::kModern;
  const auto adjust = [&](std::string_view change) {
    return fmt::format("In postprocessing_config, {}{}.", change,
                       is_modern ? ", beside clustering_algorithm: NMS" : "");
  };
  switch (cause) {
    case kNotFinite:
      return {kCandidates,
              fmt::format("The weights have diverged. Train again with a lower {}.",
                          is_modern ? "extensions.peak_learning_rate" : "max_learning_rate")};
    case kFaintCoverage:
      return {kCandidates,
              "The network has hardly learnt this class. Check that the training set has it, and "
              "raise num_epochs or its class_weight."};
    case kCoverageThreshold:
      return {kCandidates, adjust("lower coverage_threshold")};
    case kSparseCandidates:
      return {kClusters,
              "The coverage is faint, or the objects span too few cells. Train longer, or change "
              "the clustering. " +
                  adjust(clustering.dbscan_min_samples > 1
                             ? "lower dbscan_min_samples or raise dbscan_eps"
                             : "raise dbscan_eps or set clustering_algorithm: NMS")};
    case kMergedByDbscan:
      return {kClusters,
              adjust("lower dbscan_eps if neighbours merge, and otherwise coverage_threshold")};
    case kLowClusters:
      return {kClusters, adjust("lower minimum_bounding_box_height")};
    case kDbscanConfidence:
      return {kClusters, adjust("lower dbscan_confidence_threshold")};
    case kNmsConfidence:
      return {kClusters, adjust("lower nms_confidence_threshold")};
    case kMergedByNms:
      return {kClusters, adjust("raise nms_iou_threshold if neighbours merge, and otherwise lower "
                                "the thresholds on coverage")};
    case kFewInFiles:
      return {kClusters,
              "Check the class's name in the files, and the thresholds of the program that wrote "
              "them."};
    case kDuplicates:
      return {kMatches, "One object gives several boxes. " +
                            adjust(ends_in_nms ? "lower nms_iou_threshold" : "raise dbscan_eps")};
    default:
      return advise_on_labels_or_matches(cause);
  }
}

}  // namespace dnv2::evaluation
