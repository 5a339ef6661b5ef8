// The cost of a batch and its gradients.
#pragma once

#include "compute/device/operations.h"
#include "compute/kernels/cost.h"
#include "compute/kernels/reduce.h"

namespace dnv2::kernels {

// Output grids are small, so each thread takes few cells, to keep enough threads busy.
inline constexpr int kCellsPerPartial = 8;

inline Partials cost_table(const device::Loss& op, std::byte* scratch) {
  return {reinterpret_cast<double*>(scratch),
          divide_up(op.coverage.shape.pixels(), kCellsPerPartial), 2 * op.classes};
}

// TaoRule and QualityRule each give a loss's cost for one cell, and the divisors of the sums.
struct TaoRule {
  int cells;

  DNV2_HOST_DEVICE Divisors divisors() const { return {1.0 * cells, 1.0 * cells}; }
  DNV2_HOST_DEVICE static CellCosts costs(float coverage, const Edges& box,
                                          const device::CellTarget& target, float foreground) {
    return tao_costs(coverage, box, target, foreground);
  }
};

struct QualityRule {
  LossSettings settings;
  Partials terms;

  DNV2_HOST_DEVICE Divisors divisors() const {
    return quality_divisors(settings, {terms.total(0), terms.total(1)});
  }
  DNV2_HOST_DEVICE CellCosts costs(float logit, const Edges& box, const device::CellTarget& target,
                                   float /*foreground*/) const {
    return quality_costs(settings, logit, box, target);
  }
};

inline Partials divisor_table(const device::Loss& op, std::byte* scratch) {
  return {reinterpret_cast<double*>(scratch),
          divide_up(op.coverage.shape.pixels() * op.classes, kFanIn), 2};
}

struct DivisorTermsKernel {
  device::Loss op;
  LossSettings settings;
  Partials terms;

  DNV2_HOST_DEVICE void operator()(int partial, int column) const {
    const RowRange targets(partial, kFanIn, op.coverage.shape.pixels() * op.classes);
    double sum = 0;
    for (int i = targets.begin; i < targets.end; ++i) {
      const Divisors term = quality_terms(settings, op.targets[i]);
      sum += column == 0 ? term.coverage : term.box;
    }
    terms.at(partial, column) = sum;
  }
};

// Computes each cell's costs and gradients. It also visits padding channels, to zero the gradients.
template <typename Rule>
struct CellCostsKernel {
  device::Loss op;
  Rule rule;
  Partials sums;

  DNV2_HOST_DEVICE void operator()(int partial, int class_index) const {
    const RowRange cells(partial, kCellsPerPartial, op.coverage.shape.pixels());
    if (class_index < op.classes) {
      score(cells, partial, class_index);
    } else {
      clear_padding(cells, class_index);
    }
  }

  DNV2_HOST_DEVICE void score(const RowRange& cells, int partial, int class_index) const {
    const device::Shape& shape = op.coverage.shape;
    const int grid_area = shape.height * shape.width;
    const device::ClassWeights weights = op.weights[class_index];
    const double scale = std::exp2(op.state->scale_exponent);
    const Divisors divisors = rule.divisors();
    const float coverage_factor = static_cast<float>(scale / divisors.coverage) * weights.coverage;
    const float box_factor = static_cast<float>(scale / divisors.box) * weights.box;
    double coverage_sum = 0;
    double box_sum = 0;
    for (int cell = cells.begin; cell < cells.end; ++cell) {
      const std::size_t plane = cell / grid_area * op.classes + class_index;
      const device::CellTarget& target = op.targets[plane * grid_area + cell % grid_area];

      const float* box = &element(op.boxes, cell, 4 * class_index);
      const CellCosts costs =
          rule.costs(element(op.coverage, cell, class_index), {box[0], box[1], box[2], box[3]},
                     target, weights.foreground);
      coverage_sum += costs.coverage.value;
      box_sum += costs.box.value;
      element(op.coverage_gradient, cell, class_index) = coverage_factor * costs.coverage.slope;
      for (int edge = 0; edge < 4; ++edge) {
        element(op.box_gradient, cell, 4 * class_index + edge) =
            box_factor * costs.box.slopes[edge];
      }
    }
    sums.at(partial, 2 * class_index) = coverage_sum;
    sums.at(partial, 2 * class_index + 1) = box_sum;
  }

  DNV2_HOST_DEVICE void clear_padding(const RowRange& cells, int class_index) const {
    const int end_channel = std::min(4 * class_index + 4, op.boxes.shape.channels);
    for (int cell = cells.begin; cell < cells.end; ++cell) {
      element(op.coverage_gradient, cell, class_index) = 0;
      for (int channel = 4 * class_index; channel < end_channel; ++channel) {
        element(op.box_gradient, cell, channel) = 0;
      }
    }
  }

  DNV2_HOST_DEVICE static float& element(const device::Tensor& tensor, std::size_t cell,
                                         int channel) {
    return static_cast<float*>(tensor.data)[cell * tensor.shape.channels + channel];
  }
};

template <typename Rule>
struct MeanCostsKernel {
  device::Loss op;
  Rule rule;
  Partials sums;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int objective) const {
    const Divisors divisors = rule.divisors();
    const double divisor = objective % 2 == 0 ? divisors.coverage : divisors.box;
    op.costs[objective] = static_cast<float>(sums.total(objective) / divisor);
  }
};

struct TaskCostKernel {
  device::Loss op;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int /*column*/) const {
    float total = 0;
    for (int c = 0; c < op.classes; ++c) {
      total += op.weights[c].coverage * op.costs[2 * c] + op.weights[c].box * op.costs[2 * c + 1];
    }
    op.state->task_cost = total;
  }
};

template <typename Launcher, typename Rule>
void run_loss(const Launcher& launch, const device::Loss& op, const Rule& rule,
              std::byte* scratch) {
  const Partials sums = cost_table(op, scratch);
  launch(Grid{sums.rows, op.coverage.shape.channels}, CellCostsKernel<Rule>{op, rule, sums});
  launch(Grid{1, sums.columns}, MeanCostsKernel<Rule>{op, rule, fold(launch, sums)});
  launch(Grid{1, 1}, TaskCostKernel{op});
}

template <typename Launcher>
std::size_t scratch_bytes(const device::Loss& op) {
  return cost_table(op, nullptr).bytes();
}

template <typename Launcher>
void run(const Launcher& launch, const device::Loss& op, std::byte* scratch) {
  run_loss(launch, op, TaoRule{op.coverage.shape.pixels()}, scratch);
}

// The scratch memory holds partial sums of the costs, then those of the normalising divisors.
template <typename Launcher>
std::size_t scratch_bytes(const device::QualityLoss& op) {
  return scratch_bytes<Launcher>(op.loss) + divisor_table(op.loss, nullptr).bytes();
}

template <typename Launcher>
void run(const Launcher& launch, const device::QualityLoss& op, std::byte* scratch) {
  const Partials terms = divisor_table(op.loss, scratch + scratch_bytes<Launcher>(op.loss));
  launch(Grid{terms.rows, terms.columns}, DivisorTermsKernel{op.loss, op.settings, terms});
  run_loss(launch, op.loss, QualityRule{op.settings, fold(launch, terms)}, scratch);
}

}  // namespace dnv2::kernels
