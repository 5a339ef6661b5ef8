#include "compute/runtime/snapshot.h"

namespace dnv2::runtime {

Snapshot::Snapshot(const Learner& learner)
    : network_(learner.network()),
      backend_(network_.backend()),
      weights_(backend_, network_.weights()),
      statistics_(backend_, network_.statistics()),
      first_moments_(backend_, learner.optimizer().first_moments()),
      second_moments_(backend_, learner.optimizer().second_moments()),
      averages_(backend_, learner.optimizer().averages()),
      state_(backend_, learner.optimizer().state()) {}

void Snapshot::take() {
  for (Mirror<float>* mirror :
       {&weights_, &statistics_, &first_moments_, &second_moments_, &averages_}) {
    mirror->refresh(backend_);
  }
  state_.refresh(backend_);
  backend_.synchronize();
}

LearnerState Snapshot::unpack() const {
  const graph::Graph& graph = network_.graph();
  LearnerState state{graph, graph, graph, state_.values().front()};
  network_.weight_layout().unpack(weights_.values(), state.weights);
  network_.statistics_layout().unpack(statistics_.values(), state.weights);
  network_.weight_layout().unpack(first_moments_.values(), state.first_moments);
  network_.weight_layout().unpack(second_moments_.values(), state.second_moments);
  if (!averages_.values().empty()) {
    network_.weight_layout().unpack(averages_.values(), state.averages.emplace(state.weights));
  }
  return state;
}

}  // namespace dnv2::runtime
