// A validated inference spec, with the defaults filled in, except those that depend on the model.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/best_threshold.h"
#include "base/geometry.h"
#include "spec/clustering.h"
#include "spec/source.h"

namespace dnv2::spec {

// What a DBSCAN cluster's confidence is made from: TAO's "aggregate_cov" and "mean_cov".
enum class ConfidenceModel { kAggregate, kMean };

// Fills in the thresholds that a spec leaves out, for inference and deployment: with those that
// were measured for the model, or else with TAO's defaults.
inline Clustering with_default_thresholds(Clustering clustering, BestThreshold measured = {}) {
  constexpr float kUsualScore = 0.1F;
  // A low coverage_threshold only thins out the candidates. A higher one is the user's threshold.
  if (clustering.coverage_threshold > kUsualScore) measured = {};
  if (clustering.nms_iou_threshold <= 0) clustering.nms_iou_threshold = 0.3F;
  if (clustering.nms_confidence_threshold <= 0) {
    clustering.nms_confidence_threshold = measured.nms > 0 ? measured.nms : kUsualScore;
  }
  if (clustering.algorithm == ClusteringAlgorithm::kDbscan &&
      clustering.dbscan_confidence_threshold <= 0) {
    clustering.dbscan_confidence_threshold = measured.dbscan;
  }
  return clustering;
}

struct InferenceClass {
  std::string name;
  std::string label;      // the name written in label files and drawn on images
  Clustering clustering;  // as written; see with_default_thresholds()
  ConfidenceModel confidence_model = ConfidenceModel::kAggregate;
  std::array<std::uint8_t, 3> color{};  // RGB
};

struct Inference {
  Source source;
  std::filesystem::path model;
  std::vector<InferenceClass> classes;  // the classes, in the order of the output channels
  // The classes to report, as indices in `classes`, in the order in which detections are written.
  std::vector<int> reported_classes;
  Size input_size;
  int channels = 3;
  int stride = 0;  // the output grid's stride in pixels; 0 means the model's own
  int batch_size = 1;
  int gpu_index = 0;
  bool writes_labels = false;
  bool writes_overlays = true;
  int line_width = 1;
};

}  // namespace dnv2::spec
