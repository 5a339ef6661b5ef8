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

// Bytes of host memory for all of a host's ranks, and of GPU memory for one rank, if it has a GPU.
struct Memory {
  std::size_t host = 0;
  std::optional<std::size_t> gpu;
};

struct PlannedMemory : Memory {
  // cuDNN's scratch memory. `gpu` includes only `least`; up to `most` allows more algorithms.
  device::WorkspaceNeed workspace;
};

// Returns training's peak memory, excluding the image cache and what the processes already hold.
PlannedMemory plan_memory(const Workload& workload, int batch_size);

// Logs the planned memory, gives the backend as much workspace as fits, and returns the host bytes
// left free. If the plan does not fit, throws InputError, naming the largest batch that does.
std::size_t check_memory(const Workload& workload, const Memory& free);

// Checks the planned memory against what is free now.
std::size_t check_memory(const Workload& workload);

}  // namespace dnv2::training
