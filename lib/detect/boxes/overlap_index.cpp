#include "detect/boxes/overlap_index.h"

#include <algorithm>
#include <numeric>

namespace dnv2::detect {

OverlapIndex::OverlapIndex(std::span<const Detection> candidates)
    : candidates_(candidates), by_left_edge_(candidates.size()) {
  std::iota(by_left_edge_.begin(), by_left_edge_.end(), 0);
  std::ranges::sort(by_left_edge_, {}, [&](int index) { return candidates[index].box.x1; });
  for (const Detection& candidate : candidates) widest_ = std::max(widest_, candidate.box.width());
}

std::span<const int> OverlapIndex::near(const Box& box, float threshold) const {
  if (threshold < 0) return by_left_edge_;

  // Two boxes' IoU is at most that of their x ranges. For a box of width w and another that starts
  // d later, that is at most (w - d) / w; for one that starts d earlier, w / (w + d).
  // Widths get a pixel extra for pixel_iou()'s inclusive edges, and another for rounding.
  constexpr float kSparePixels = 2;
  const float iou = std::min(threshold, 1.0F) * 0.99F;  // a 1% margin allows for rounding
  const float later = (box.width() + kSparePixels) * (1 - iou);
  const float touching = widest_ + kSparePixels;
  const float earlier = iou > 0 ? std::min(later / iou, touching) : touching;

  const auto left_edge = [&](int index) { return candidates_[index].box.x1; };
  return {std::ranges::lower_bound(by_left_edge_, box.x1 - earlier, {}, left_edge),
          std::ranges::upper_bound(by_left_edge_, box.x1 + later, {}, left_edge)};
}

}  // namespace dnv2::detect
