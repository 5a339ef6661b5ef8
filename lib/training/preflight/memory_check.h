// Compares the memory that training will take with what is free, before it takes any.
#pragma once

#include <cstddef>
#include <optional>

#include "compute/device/backend.h"
#include "model/graph/graph.h"
#include "spec/experiment.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

struct Workload {
  const spec::Experiment& experiment;
  const TrainingData& data;
  const graph::Graph& graph;
  device::Backend& backend;
  device::DataType precision{};
  int loader_threads = 1;
  int ranks_on_host = 1;
  int ranks = 1;
  bool saves = true;
};

// Of all the ranks on the host, and of one rank's GPU if it has one.
struct Memory {
  std::size_t host = 0;
  std::optional<std::size_t> gpu;
};

struct PlannedMemory : Memory {
  // `gpu` holds the least of it. With more, up to the most, cuDNN has more engines to choose from.
  device::WorkspaceNeed workspace;
};

// At the peak, beyond what the processes hold already, and without the image cache.
PlannedMemory plan_memory(const Workload& workload, int batch_size);

// Logs the plan, gives the backend as much workspace as the plan leaves it, and returns the host
// memory that stays free. If it does not fit, throws an InputError with the largest batch that
// does.
std::size_t check_memory(const Workload& workload, const Memory& free);

// The same, with what is free now.
std::size_t check_memory(const Workload& workload);

}  // namespace dnv2::training
