// Checks that the forward pass stayed finite: 0 · value is NaN unless the value is finite.
#pragma once

#include "compute/device/operations.h"
#include "compute/kernels/reduce.h"

namespace dnv2::kernels {

inline Partials probe_table(const device::Probe& op, std::byte* scratch) {
  return {reinterpret_cast<double*>(scratch), divide_up(op.statistics.count, kFanIn), 1};
}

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
  return Partials::bytes(probe_table(op, nullptr).rows, 1);
}

template <typename Launcher>
void run(const Launcher& launch, const device::Probe& op, std::byte* scratch) {
  const Partials table = probe_table(op, scratch);
  if (table.rows > 0) launch(Grid{table.rows, 1}, ProbeStagedKernel{op.statistics, table});
  launch(Grid{1, 1}, ProbeResultKernel{op, fold(launch, table)});
}

}  // namespace dnv2::kernels
