// Spares clustering from comparing every box with every other.
#pragma once

#include <span>
#include <vector>

#include "base/geometry.h"
#include "detect/boxes/decoder.h"

namespace dnv2::detect {

// Boxes that overlap well have close left edges, so in that order they form a short run.
// A box is named by its position among the candidates, which must outlive the index.
class OverlapIndex {
 public:
  explicit OverlapIndex(std::span<const Detection> candidates);

  // Every box whose IoU with `box`, by either measure, is above `threshold`, and some others.
  std::span<const int> near(const Box& box, float threshold) const;

  // Moves the boxes of near() that `is_wanted` accepts out of the index and onto `taken`.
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
