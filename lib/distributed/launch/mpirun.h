#pragma once

#include "distributed/launch/child.h"
#include "distributed/launch/launcher.h"

namespace dnv2::launch {

// The command that runs this program as the job's ranks, each with `settings` in its environment.
// A single rank needs no mpirun.
ChildCommand command_for_ranks(const Options& options, Environment settings);

}  // namespace dnv2::launch
