#pragma once

#include "distributed/launch/child.h"
#include "distributed/launch/launcher.h"

namespace dnv2::launch {

// Returns the command that runs this program as the job's ranks, each with `settings` in its
// environment. A single rank is started without mpirun.
ChildCommand command_for_ranks(const Options& options, Environment settings);

}  // namespace dnv2::launch
