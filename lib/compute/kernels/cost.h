// The cost of one cell for one class, under each kind of loss. Training, validation and the
// visualizer all use these functions.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "base/network_terms.h"
#include "compute/device/batch_layout.h"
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

// Returns the IoU and generalised IoU of two boxes, and the gradient of the latter.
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
    // A predicted edge inside the target box moves the intersection; one outside moves the hull.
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

struct Cost {
  float value = 0;
  float slope = 0;  // derivative with respect to the prediction
};

struct BoxCost {
  double value = 0;
  Edges slopes{};
};

struct CellCosts {
  Cost coverage;
  BoxCost box;
};

// The divisors that normalise a batch's summed coverage cost and box cost.
struct Divisors {
  double coverage = 0;
  double box = 0;
};

DNV2_HOST_DEVICE inline float sign_of(float value) {
  return (value > 0 ? 1.0F : 0.0F) - (value < 0 ? 1.0F : 0.0F);
}

// Returns the mean absolute error of the four edges, times `weight`, and its gradient.
DNV2_HOST_DEVICE inline BoxCost l1_cost(const Edges& box, const Edges& wanted, float weight) {
  BoxCost cost;
  for (int edge = 0; edge < 4; ++edge) {
    const float error = box[edge] - wanted[edge];
    cost.value += weight / 4 * std::abs(error);
    cost.slopes[edge] = weight / 4 * sign_of(error);
  }
  return cost;
}

// Returns TAO's costs: a weighted cross-entropy of the coverage after the sigmoid, and an L1 loss.
DNV2_HOST_DEVICE inline CellCosts tao_costs(float coverage, const Edges& box,
                                            const device::CellTarget& target,
                                            float foreground_weight) {
  constexpr float kLogGuard = 1e-5F;
  const float wanted = target.coverage;
  const float weight =
      target.coverage_mask * (wanted > 0.5F ? foreground_weight : 1 - foreground_weight);
  const float present = coverage + kLogGuard;
  const float absent = 1 - coverage + kLogGuard;
  return {{-weight * (wanted * std::log(present) + (1 - wanted) * std::log(absent)),
           -weight * (wanted / present - (1 - wanted) / absent)},
          l1_cost(box, target.box, target.box_mask * target.box_weight)};
}

// Returns one cell's share of the sums that normalise the quality loss; 0 unless it is positive.
DNV2_HOST_DEVICE inline Divisors quality_terms(const LossSettings& loss,
                                               const device::CellTarget& target) {
  if (loss.kind == LossKind::kAligned) return {target.coverage, target.box_weight};
  return target.coverage > loss.positive_coverage ? Divisors{1, target.box_weight} : Divisors{};
}

// Returns the divisors from the sums of quality_terms(), or 1 if the batch has no positive cell.
// Assigned targets are tiny while the boxes are poor, so their divisors are at least 1.
DNV2_HOST_DEVICE inline Divisors quality_divisors(const LossSettings& loss, const Divisors& sums) {
  if (loss.kind == LossKind::kAligned)
    return {std::max(sums.coverage, 1.0), std::max(sums.box, 1.0)};
  return {sums.coverage > 0 ? sums.coverage : 1, sums.box > 0 ? sums.box : 1};
}

// Returns the quality focal loss: the cross-entropy of sigmoid(logit) against `quality`, times
// their squared difference, so that the many cells that are nearly right count for little.
DNV2_HOST_DEVICE inline Cost focal_cost(float logit, float quality, float weight) {
  const float tail = std::exp(-std::abs(logit));  // the exponent is never positive, so no overflow
  const float spread = tail / ((1 + tail) * (1 + tail));
  const float miss = (logit < 0 ? tail : 1) / (1 + tail) - quality;
  const float entropy = (logit < 0 ? -quality : 1 - quality) * logit + std::log1p(tail);
  return {weight * entropy * miss * miss, weight * miss * (miss * miss + 2 * entropy * spread)};
}

// Returns the GIoU loss plus the mean error of the edges, as fractions of the target's sides.
DNV2_HOST_DEVICE inline BoxCost relative_box_cost(const Edges& box, const Edges& wanted,
                                                  float weight, float distance_weight) {
  const Overlap overlap = overlap_of(box, wanted);
  BoxCost cost{weight * (1 - overlap.giou)};
  for (int edge = 0; edge < 4; ++edge) {
    const float side = wanted[edge % 2] + wanted[edge % 2 + 2];
    const float factor = weight * distance_weight / (4 * side);
    const float error = box[edge] - wanted[edge];
    cost.value += factor * std::abs(error);
    cost.slopes[edge] = factor * sign_of(error) - weight * overlap.giou_slopes[edge];
  }
  return cost;
}

// Returns the costs against targets that Assign wrote.
DNV2_HOST_DEVICE inline CellCosts aligned_costs(const LossSettings& loss, float logit,
                                                const Edges& box,
                                                const device::CellTarget& target) {
  const Cost coverage = focal_cost(logit, target.coverage, target.coverage_mask);
  if (target.box_weight == 0) return {coverage, {}};
  return {coverage, relative_box_cost(box, target.box, target.box_mask * target.box_weight,
                                      loss.distance_weight)};
}

// Returns the quality loss. A positive cell's target score is the IoU of its predicted box.
DNV2_HOST_DEVICE inline CellCosts quality_costs(const LossSettings& loss, float logit,
                                                const Edges& box,
                                                const device::CellTarget& target) {
  if (loss.kind == LossKind::kAligned) return aligned_costs(loss, logit, box, target);
  if (!(target.coverage > loss.positive_coverage))
    return {focal_cost(logit, 0, target.coverage_mask), {}};

  const float weight = target.box_mask * target.box_weight;
  const Overlap overlap = overlap_of(box, target.box);
  // The L1 term still gives a gradient where the GIoU is flat, as it is for an inverted box.
  BoxCost cost = l1_cost(box, target.box, loss.distance_weight * weight);
  cost.value += weight * (1 - overlap.giou);
  for (int edge = 0; edge < 4; ++edge) cost.slopes[edge] -= weight * overlap.giou_slopes[edge];
  return {focal_cost(logit, overlap.iou, target.coverage_mask), cost};
}

inline float logit_of(float coverage) {
  const double chance = std::clamp<double>(coverage, 1e-30, 1 - 1e-8);
  return static_cast<float>(std::log(chance / (1 - chance)));
}

// Returns a cell's costs under any loss, on the host, which sees coverage after the sigmoid.
inline CellCosts costs_of(const LossSettings& loss, float coverage, const Edges& box,
                          const device::CellTarget& target, float foreground_weight) {
  if (loss.kind == LossKind::kTao) return tao_costs(coverage, box, target, foreground_weight);
  return quality_costs(loss, logit_of(coverage), box, target);
}

}  // namespace dnv2::kernels
