// The one small message that each rank sends in each step.
#pragma once

#include <optional>

#include "compute/runtime/learner.h"
#include "distributed/comm/ranks.h"
#include "training/loop/halt.h"

namespace dnv2::training {

// Anything local, such as a signal or a clock, changes the run only by way of a vote.
struct Vote {
  Halt halt;
  bool save = false;

  static auto fields(auto& self) { return std::tie(self.halt, self.save); }
};

// Every rank gets the same result: any rank's wish carries. The costs in `report`, which all ranks
// have or none, become the means over the ranks.
Vote hold_vote(comm::Ranks& ranks, comm::Collective collective, const Vote& wish,
               std::optional<runtime::StepReport>& report);

}  // namespace dnv2::training
