#pragma once

namespace dnv2::spec {

enum class ClusteringAlgorithm { kDbscan, kNms, kHybrid };

// The settings that merge one class's cell predictions into detections.
struct Clustering {
  ClusteringAlgorithm algorithm = ClusteringAlgorithm::kDbscan;
  float coverage_threshold = 0;
  int minimum_bounding_box_height = 0;
  float dbscan_eps = 0;
  float dbscan_min_samples = 1;  // the summed coverage that starts a DBSCAN cluster; at least 1
  float dbscan_confidence_threshold = 0;
  float nms_confidence_threshold = 0;
  float nms_iou_threshold = 0;
};

}  // namespace dnv2::spec
