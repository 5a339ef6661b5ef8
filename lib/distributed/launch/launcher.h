// Starts a job's ranks, and restarts them after failures that a restart may fix.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "distributed/comm/ranks.h"
#include "distributed/launch/child.h"

namespace dnv2::launch {

struct Options {
  std::vector<std::string> arguments;  // this program's arguments, passed to each rank
  int ranks = 1;
  bool on_gpus = false;
  bool multi_node = false;
  std::vector<std::string> mpirun_arguments;
  int max_restarts = 0;
  Seconds stall_timeout{120};
  // Records the job's death. A surviving process calls it if the job may have died unreported.
  std::function<void()> record_death = [] {};
};

// Returns whether this process should start the ranks, rather than be a rank itself.
bool is_launcher(const Options& options);

// Runs `job` in this process as one rank, and logs any failure. Returns the exit status to pass to
// print_final_status().
int run_as_rank(const Options& options, const std::function<void(comm::Ranks&)>& job);

// Starts the ranks and returns their exit status. If the GPUs cannot exchange data, retries with
// NCCL's transports disabled one by one. Restarts up to `max_restarts` times on a crash or stall.
int launch_ranks(const Options& options,
                 const std::function<int(const ChildCommand&)>& run = run_child);

}  // namespace dnv2::launch
