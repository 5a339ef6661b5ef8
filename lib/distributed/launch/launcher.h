// Starts a job's ranks, and starts them again when that can help.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "distributed/comm/ranks.h"
#include "distributed/launch/child.h"

namespace dnv2::launch {

struct Options {
  std::vector<std::string> arguments;  // of this program, for each rank
  int ranks = 1;
  bool on_gpus = false;
  bool multi_node = false;
  std::vector<std::string> mpirun_arguments;
  int max_restarts = 0;
  Seconds stall_timeout{120};
  // Called from a surviving process when the job may have died without reporting it.
  std::function<void()> record_death = [] {};
};

// Whether this process has others to start, rather than being a rank itself.
bool is_launcher(const Options& options);

// Runs `job` in this process, as a rank. Returns the status for print_final_status(); a failure is
// logged.
int run_as_rank(const Options& options, const std::function<void(comm::Ranks&)>& job);

// Runs this program as the ranks, and returns likewise. If their probe fails, it starts them again
// with NCCL's transports off, one by one. After a crash or a stall it does so `max_restarts` times.
int launch_ranks(const Options& options,
                 const std::function<int(const ChildCommand&)>& run = run_child);

}  // namespace dnv2::launch
