#pragma once

namespace dnv2 {

// The confidence thresholds that gave one class its best F1 in validation. NMS and DBSCAN score a
// detection differently, so each has its own, which is 0 if it was not measured.
struct BestThreshold {
  float nms = 0;
  float dbscan = 0;

  bool operator==(const BestThreshold&) const = default;
};

}  // namespace dnv2
