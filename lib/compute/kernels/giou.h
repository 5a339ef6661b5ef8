// The generalised IoU of two boxes, and its gradient.
#pragma once

#include <algorithm>
#include <array>

#include "compute/kernels/launch.h"

namespace dnv2::kernels {

// The distances from one point to a box's left, top, right and bottom. Any may be negative.
using Edges = std::array<float, 4>;

struct Overlap {
  float iou = 0;
  float giou = 0;  // the IoU, less the fraction of the boxes' hull that neither covers
  Edges giou_slopes{};
};

// The lengths of two boxes, their intersection and their hull along one axis, clamped at 0.
struct Lengths {
  float own;
  float wanted;
  float shared;
  float hull;

  DNV2_HOST_DEVICE Lengths(const Edges& box, const Edges& target, int axis)
      : own(between(box[axis], box[axis + 2])),
        wanted(between(target[axis], target[axis + 2])),
        shared(
            between(std::min(box[axis], target[axis]), std::min(box[axis + 2], target[axis + 2]))),
        hull(between(std::max(box[axis], target[axis]),
                     std::max(box[axis + 2], target[axis + 2]))) {}

  DNV2_HOST_DEVICE static float between(float before, float after) {
    return std::max(before + after, 0.0F);
  }
};

DNV2_HOST_DEVICE inline Overlap overlap_of(const Edges& box, const Edges& target) {
  constexpr float kAreaGuard = 1e-9F;
  const Lengths x(box, target, 0);
  const Lengths y(box, target, 1);
  const float shared = x.shared * y.shared;
  const float joint = x.own * y.own + x.wanted * y.wanted - shared + kAreaGuard;
  const float hull = x.hull * y.hull + kAreaGuard;
  Overlap overlap{.iou = shared / joint, .giou = shared / joint + joint / hull - 1};

  for (int edge = 0; edge < 4; ++edge) {
    const Lengths& along = edge % 2 == 0 ? x : y;
    const Lengths& across = edge % 2 == 0 ? y : x;
    // An edge inside the target's moves the intersection, and one outside moves the hull.
    const float inside =
        box[edge] == target[edge] ? 0.5F : static_cast<float>(box[edge] < target[edge]);
    const float shared_slope = along.shared > 0 ? inside * across.shared : 0;
    const float joint_slope = (along.own > 0 ? across.own : 0) - shared_slope;
    const float hull_slope = along.hull > 0 ? (1 - inside) * across.hull : 0;
    overlap.giou_slopes[edge] = (shared_slope - overlap.iou * joint_slope) / joint +
                                (joint_slope - joint / hull * hull_slope) / hull;
  }
  return overlap;
}

}  // namespace dnv2::kernels
