// A spatial index that saves clustering from comparing every pair of boxes.
#pragma once

#include <span>
#include <vector>

#include "base/geometry.h"
#include "detect/boxes/decoder.h"

namespace dnv2::detect {

// Sorts boxes by left edge, so that those which overlap a given box well form a short range. Boxes
// are identified by their index in `candidates`, which must outlive this object.
class OverlapIndex {
 public:
  explicit OverlapIndex(std::span<const Detection> candidates);

  // Returns a superset of the boxes whose area_iou() or pixel_iou() with `box` exceeds `threshold`.
  std::span<const int> near(const Box& box, float threshold) const;

  // Removes the boxes of near() that `is_wanted` accepts, and appends them to `taken`.
  void take(const Box& box, float threshold, const auto& is_wanted, std::vector<int>& taken) {
    const std::span<const int> run = near(box, threshold);
    const auto first = by_left_edge_.begin() + (run.data() - by_left_edge_.data());
    auto last_kept = first;
    for (const int index : run) {
      if (is_wanted(index)) {
        taken.push_back(index);
      } else {
        *last_kept++ = index;
      }
    }
    by_left_edge_.erase(last_kept, first + std::ssize(run));
  }

 private:
  std::span<const Detection> candidates_;
  std::vector<int> by_left_edge_;
  float widest_ = 0;
};

}  // namespace dnv2::detect
