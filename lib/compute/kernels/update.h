// The end of a training step: checks for overflow, then applies the whole update or none of it.
#pragma once

#include <cmath>

#include "compute/device/operations.h"
#include "compute/kernels/cost.h"
#include "compute/kernels/lanes.h"
#include "compute/kernels/reduce.h"

namespace dnv2::kernels {

inline Partials probe_table(const device::Probe& op, std::byte* scratch) {
  return {reinterpret_cast<double*>(scratch), divide_up(op.statistics.count, kFanIn), 1};
}

// Checks that the forward pass stayed finite: 0 · value is NaN unless the value is finite.
struct ProbeStagedKernel {
  device::Staged values;
  Partials table;

  DNV2_HOST_DEVICE void operator()(int partial, int /*column*/) const {
    const RowRange range(partial, kFanIn, values.count);
    float sum = 0;
    for (int i = range.begin; i < range.end; ++i) sum += 0.0F * values.staged[i];
    table.at(partial, 0) = sum;
  }
};

struct ProbeResultKernel {
  device::Probe op;
  Partials table;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int /*column*/) const {
    *op.result = 0.0F * op.state->task_cost + static_cast<float>(table.total(0));
  }
};

template <typename Launcher>
std::size_t scratch_bytes(const device::Probe& op) {
  return probe_table(op, nullptr).bytes();
}

template <typename Launcher>
void run(const Launcher& launch, const device::Probe& op, std::byte* scratch) {
  const Partials table = probe_table(op, scratch);
  if (table.rows > 0) launch(Grid{table.rows, 1}, ProbeStagedKernel{op.statistics, table});
  launch(Grid{1, 1}, ProbeResultKernel{op, fold(launch, table)});
}

// The flat weight buffer is walked as a grid with this many groups in a row.
inline constexpr int kGroupsPerRow = 32;

// The columns of InspectKernel's table: the regularisation cost; the sum of 0 · gradient, which is
// NaN if any gradient is not finite; and the sum of the unscaled gradients' squares.
enum Inspected { kPenalty, kGradientProbe, kSquares, kInspectedCount };

// The factors that DecideKernel passes to AdamKernel, at the start of the scratch memory.
struct alignas(16) StepFactors {
  float unscale;
  float step_size;
  float decay;  // the fraction that a decaying weight loses
};

// Returns the factor that turns the summed, loss-scaled gradients into the mean of the true ones.
DNV2_HOST_DEVICE inline float unscaling_of(const device::Update& op) {
  return static_cast<float>(std::exp2(-op.state->scale_exponent) / op.batches);
}

template <typename Launcher>
Partials inspection_table(const device::Update& op, std::byte* scratch) {
  const int bands = divide_up(op.group_count, kGroupsPerRow * Launcher::kRowsPerPartial);
  return {reinterpret_cast<double*>(scratch), bands * kGroupsPerRow, kInspectedCount};
}

template <int kRows>
struct InspectKernel {
  device::Update op;
  Partials table;

  DNV2_HOST_DEVICE void operator()(int band, int column) const {
    const RowRange groups(band, kRows * kGroupsPerRow, op.group_count);
    Lanes penalty{};
    Lanes probe{};
    Lanes squares{};
    const float unscale = unscaling_of(op);
    for (int group = groups.begin + column; group < groups.end; group += kGroupsPerRow) {
      if (op.groups[group].trainable) {
        const Lanes gradient = unscale * load<float>(op.gradients, group);
        probe = probe + 0.0F * gradient;
        squares = squares + gradient * gradient;
      }
      if (op.groups[group].regularized) penalty = penalty + penalty_of(group);
    }
    const int thread = band * kGroupsPerRow + column;
    table.at(thread, kPenalty) = sum_of(penalty);
    table.at(thread, kGradientProbe) = sum_of(probe);
    table.at(thread, kSquares) = sum_of(squares);
  }

  DNV2_HOST_DEVICE Lanes penalty_of(int group) const {
    const Regularizer by = op.regularizer;
    return map([by](float w) { return by.l1 * std::abs(w) + by.l2 * w * w; },
               load<float>(op.weights, group));
  }
};

struct DecideKernel {
  device::Update op;
  Partials table;
  StepFactors* factors;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int /*column*/) const {
    device::StepState& state = *op.state;
    const bool forward_finite = *op.probe == 0;
    state.regularization_cost = static_cast<float>(table.total(kPenalty));
    state.applied = forward_finite && table.total(kGradientProbe) == 0;
    if (state.applied) {
      accept(state);
    } else {
      skip(state, forward_finite);
    }
  }

  DNV2_HOST_DEVICE void accept(device::StepState& state) const {
    const auto update = static_cast<double>(++state.updates);
    const double correction = std::sqrt(1 - std::pow(double{op.adam.beta2}, update)) /
                              (1 - std::pow(double{op.adam.beta1}, update));
    factors->unscale = unscaling_of(op);
    const double norm = std::sqrt(table.total(kSquares));
    if (const float most = op.settings.largest_norm; most > 0 && norm > most) {
      factors->unscale *= static_cast<float>(most / norm);
    }
    factors->decay = *op.learning_rate * op.settings.weight_decay;
    factors->step_size = static_cast<float>(*op.learning_rate * correction);
    state.unrecoverable_steps = 0;
    if (++state.good_steps >= op.scaling.growth_interval) {
      state.scale_exponent += op.scaling.increment;
      state.good_steps = 0;
    }
  }

  DNV2_HOST_DEVICE void skip(device::StepState& state, bool forward_finite) const {
    const double lowered = std::max(state.scale_exponent - op.scaling.decrement, 0.0);
    const bool curable = forward_finite && lowered < state.scale_exponent;
    state.unrecoverable_steps = curable ? 0 : state.unrecoverable_steps + 1;
    state.scale_exponent = lowered;
    state.good_steps = 0;
    ++state.skipped_steps;
  }
};

template <typename Narrow>
DNV2_HOST_DEVICE inline void store_weights(const device::Update& op, int group,
                                           const Lanes& values) {
  store<float>(op.weights, group, values);
  if (op.narrow_weights) store<Narrow>(op.narrow_weights, group, values);
}

// Unscales, regularises, steps Adam and updates the 16-bit copy, in one pass over the weights.
template <typename Narrow>
struct AdamKernel {
  device::Update op;
  const StepFactors* factors;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    const int group = row * kGroupsPerRow + column;
    if (group >= op.group_count || !op.state->applied || !op.groups[group].trainable) return;

    const Lanes weights = load<float>(op.weights, group);
    const Regularizer by = op.groups[group].regularized ? op.regularizer : Regularizer{};
    const Lanes pull = map([by](float w) { return by.l1 * sign_of(w) + 2 * by.l2 * w; }, weights);
    const Lanes gradient = factors->unscale * load<float>(op.gradients, group) + pull;
    const float rate = op.groups[group].rate;
    const Lanes shrunk = op.groups[group].decays ? (1 - rate * factors->decay) * weights : weights;
    if (op.groups[group].muon_group >= 0) {
      store<float>(op.weights, group, shrunk);
      update_momentum(group, gradient);
    } else {
      store_weights<Narrow>(op, group,
                            shrunk - rate * factors->step_size * adam_direction(group, gradient));
    }
  }

  DNV2_HOST_DEVICE void update_momentum(int group, const Lanes& gradient) const {
    const float keep = op.settings.muon_momentum;
    const Lanes momentum = keep * load<float>(op.first_moments, group) + (1 - keep) * gradient;
    store<float>(op.first_moments, group, momentum);
    store<float>(op.directions, op.groups[group].muon_group,
                 keep * momentum + (1 - keep) * gradient);
  }

  DNV2_HOST_DEVICE Lanes adam_direction(int group, const Lanes& gradient) const {
    const AdamSettings adam = op.adam;
    const Lanes first =
        adam.beta1 * load<float>(op.first_moments, group) + (1 - adam.beta1) * gradient;
    const Lanes second =
        adam.beta2 * load<float>(op.second_moments, group) + (1 - adam.beta2) * gradient * gradient;
    store<float>(op.first_moments, group, first);
    store<float>(op.second_moments, group, second);
    return map([adam](float m, float v) { return m / (std::sqrt(v) + adam.epsilon); }, first,
               second);
  }
};

struct CommitKernel {
  device::Staged values;
  const device::StepState* state;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int index) const {
    if (state->applied) values.values[index] = values.staged[index];
  }
};

template <typename Launcher>
std::size_t scratch_bytes(const device::Update& op) {
  return sizeof(StepFactors) + inspection_table<Launcher>(op, nullptr).bytes();
}

template <typename Launcher>
void run(const Launcher& launch, const device::Update& op, std::byte* scratch) {
  auto* factors = reinterpret_cast<StepFactors*>(scratch);
  const Partials table = inspection_table<Launcher>(op, scratch + sizeof(StepFactors));
  launch(Grid{table.rows / kGroupsPerRow, kGroupsPerRow},
         InspectKernel<Launcher::kRowsPerPartial>{op, table});
  launch(Grid{1, 1}, DecideKernel{op, fold(launch, table), factors});

  with_element_type<Launcher>(op.narrow_type, [&]<typename T>(std::type_identity<T>) {
    launch(Grid{divide_up(op.group_count, kGroupsPerRow), kGroupsPerRow},
           AdamKernel<T>{op, factors});
  });
  if (op.statistics.count > 0) {
    launch(Grid{1, op.statistics.count}, CommitKernel{op.statistics, op.state});
  }
}

template <typename Narrow>
struct FinishUpdateKernel {
  device::FinishUpdate op;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    const device::Update& update = op.update;
    const int group = row * kGroupsPerRow + column;
    if (group >= update.group_count || !update.state->applied) return;

    Lanes weights = load<float>(update.weights, group);
    if (const int muon_group = update.groups[group].muon_group; muon_group >= 0) {
      const float rate = update.groups[group].rate * *update.learning_rate;
      weights = weights - rate * load<float>(op.orthogonal, muon_group);
      store_weights<Narrow>(update, group, weights);
    }
    if (!op.averages) return;
    // Early on the average is shorter, so that it soon forgets the random start.
    const auto updates = static_cast<float>(update.state->updates);
    const float keep = std::min(update.settings.averaging, (1 + updates) / (10 + updates));
    const Lanes average = load<float>(op.averages, group);
    store<float>(op.averages, group, average + (1 - keep) * (weights - average));
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::FinishUpdate& op, std::byte* /*scratch*/) {
  with_element_type<Launcher>(op.update.narrow_type, [&]<typename T>(std::type_identity<T>) {
    launch(Grid{divide_up(op.update.group_count, kGroupsPerRow), kGroupsPerRow},
           FinishUpdateKernel<T>{op});
  });
}

// Accumulates one pass's gradients, when a step has several passes.
struct CarryKernel {
  device::Carry op;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    const int group = row * kGroupsPerRow + column;
    if (group >= op.group_count) return;
    store<float>(op.to, group, load<float>(op.to, group) + load<float>(op.from, group));
    store<float>(op.from, group, Lanes{});
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::Carry& op, std::byte* /*scratch*/) {
  launch(Grid{divide_up(op.group_count, kGroupsPerRow), kGroupsPerRow}, CarryKernel{op});
}

}  // namespace dnv2::kernels
