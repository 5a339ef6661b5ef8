// The vote: one small message per rank and step, by which the ranks agree to save or to stop.
#pragma once

#include <optional>

#include "compute/runtime/learner.h"
#include "distributed/comm/ranks.h"
#include "training/loop/halt.h"

namespace dnv2::training {

// A request to stop or save. Local events, like signals and timers, affect a run only by a vote.
struct Vote {
  Halt halt;
  bool save = false;

  static auto fields(auto& self) { return std::tie(self.halt, self.save); }
};

// Returns the union of all ranks' requests, the same on every rank. Replaces the losses in `report`
// with their means over the ranks. Either all ranks pass a report, or none does.
Vote hold_vote(comm::Ranks& ranks, comm::Collective collective, const Vote& request,
               std::optional<runtime::StepReport>& report);

}  // namespace dnv2::training
