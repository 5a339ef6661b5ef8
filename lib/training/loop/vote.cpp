#include "training/loop/vote.h"

#include <algorithm>

namespace dnv2::training {
namespace {

struct Ballot {
  Vote request;
  float task_cost = 0;
  std::vector<PerObjective> costs;

  static auto fields(auto& self) { return std::tie(self.request, self.task_cost, self.costs); }
};

void average_costs(const std::vector<Ballot>& ballots, runtime::StepReport& report) {
  const auto ranks = static_cast<float>(ballots.size());
  report.state.task_cost = 0;
  std::ranges::fill(report.costs, PerObjective{});
  for (const Ballot& ballot : ballots) {
    report.state.task_cost += ballot.task_cost / ranks;
    for (std::size_t c = 0; c < report.costs.size(); ++c) {
      report.costs[c].cov += ballot.costs.at(c).cov / ranks;
      report.costs[c].bbox += ballot.costs.at(c).bbox / ranks;
    }
  }
}

}  // namespace

Vote hold_vote(comm::Ranks& ranks, comm::Collective collective, const Vote& request,
               std::optional<runtime::StepReport>& report) {
  const Ballot own =
      report ? Ballot{request, report->state.task_cost, report->costs} : Ballot{request};
  const std::vector<Ballot> ballots = ranks.gather(collective, own);
  if (report) average_costs(ballots, *report);

  Vote result;
  for (const Ballot& ballot : ballots) {
    result.halt.merge(ballot.request.halt);
    result.save = result.save || ballot.request.save;
  }
  return result;
}

}  // namespace dnv2::training
