#include "detect/targets/task_cost.h"

#include "compute/kernels/cost.h"

namespace dnv2::detect {
namespace {

kernels::Divisors divisors_of(const LossSettings& loss, std::span<const device::CellTarget> targets,
                              int cells) {
  if (loss.kind == LossKind::kTao) return {1.0 * cells, 1.0 * cells};
  kernels::Divisors sums;
  for (const device::CellTarget& target : targets) {
    const kernels::Divisors terms = kernels::quality_terms(loss, target);
    sums = {sums.coverage + terms.coverage, sums.box + terms.box};
  }
  return kernels::quality_divisors(loss, sums);
}

}  // namespace

std::vector<PerObjective> initial_objective_weights(const spec::Experiment& experiment) {
  std::vector<PerObjective> weights;
  for (const spec::TargetClass& target : experiment.classes) {
    const auto [cov, bbox] = target.cost.initial_weight;
    weights.push_back({cov / (cov + bbox), bbox / (cov + bbox)});
  }
  return weights;
}

std::vector<device::ClassWeights> class_weights(const spec::Experiment& experiment,
                                                std::span<const PerObjective> objectives) {
  float total = 0;
  for (const spec::TargetClass& target : experiment.classes) total += target.cost.class_weight;

  std::vector<device::ClassWeights> weights;
  for (std::size_t c = 0; c < experiment.classes.size(); ++c) {
    const spec::ClassCost& cost = experiment.classes[c].cost;
    const float fraction = cost.class_weight / total;
    weights.push_back({.foreground = cost.coverage_foreground_weight,
                       .coverage = fraction * objectives[c].cov,
                       .box = fraction * objectives[c].bbox});
  }
  return weights;
}

double task_cost(const LossSettings& loss, const device::Predictions& predictions,
                 std::span<const device::CellTarget> targets,
                 std::span<const device::ClassWeights> weights) {
  const int cells = predictions.grid.area();
  double coverage_sum = 0;
  double box_sum = 0;
  for (int c = 0; c < predictions.classes; ++c) {
    for (int cell = 0; cell < cells; ++cell) {
      const kernels::CellCosts costs =
          kernels::costs_of(loss, predictions.coverage_at(c, cell), predictions.box_at(c, cell),
                            targets[c * cells + cell], weights[c].foreground);
      coverage_sum += weights[c].coverage * costs.coverage.value;
      box_sum += weights[c].box * costs.box.value;
    }
  }
  const kernels::Divisors divisors = divisors_of(loss, targets, cells);
  return coverage_sum / divisors.coverage + box_sum / divisors.box;
}

}  // namespace dnv2::detect
