#include "compute/runtime/optimizer.h"

#include <array>
#include <utility>

namespace dnv2::runtime {
namespace {

MuonPlan plan_groups(const Network& network, const OptimizerSettings& settings) {
  std::vector<device::WeightGroup> groups =
      network.weight_layout().groups(network.graph(), settings.rate_of);
  if (settings.update.muon_momentum > 0) return plan_muon(network, std::move(groups));
  return {std::move(groups)};
}

}  // namespace

Optimizer::Optimizer(const Network& network, const OptimizerSettings& settings)
    : Optimizer(network, settings, plan_groups(network, settings)) {}

Optimizer::Optimizer(const Network& network, const OptimizerSettings& settings, MuonPlan muon)
    : network_(network),
      settings_(settings),
      first_moments_(network.backend(), network.weights().size()),
      second_moments_(network.backend(), network.weights().size()),
      averages_(network.backend(), settings.update.averaging > 0 ? network.weights().size() : 0),
      muon_runs_(std::move(muon.runs)),
      directions_(network.backend(), muon.values),
      orthogonal_(network.backend(), muon.values),
      groups_(network.backend(), network.weights().size() / device::kChannelGroup),
      learning_rate_(network.backend(), 1),
      state_(network.backend(), 1) {
  groups_.write(muon.groups);
  if (averages_.size() > 0) averages_.write(network.weight_layout().pack(network.graph()));
  state_.write(std::array{device::StepState{.scale_exponent = settings.scaling.initial_exponent}});
}

void Optimizer::add_update(const Gradients& gradients, Program& program) const {
  const device::Update update{.group_count = static_cast<int>(groups_.size()),
                              .groups = groups_.data(),
                              .weights = network_.weights().data(),
                              .gradients = gradients.sums,
                              .first_moments = first_moments_.data(),
                              .second_moments = second_moments_.data(),
                              .narrow_weights = network_.narrow_weights(),
                              .narrow_type = network_.precision(),
                              .statistics = gradients.statistics,
                              .probe = gradients.probe,
                              .batches = gradients.batches,
                              .learning_rate = learning_rate_.data(),
                              .adam = settings_.adam,
                              .regularizer = settings_.regularizer,
                              .scaling = settings_.scaling,
                              .state = state_.data(),
                              .settings = settings_.update,
                              .directions = directions_.data()};
  program.add([=] { return update; });
  for (const std::vector<device::MatrixRun>& runs : muon_runs_) {
    program.add(
        [=, this] { return device::Orthogonalize{runs, directions_.data(), orthogonal_.data()}; });
  }
  float* averages = averages_.size() > 0 ? averages_.data() : nullptr;
  if (muon_runs_.empty() && !averages) return;
  program.add([=, this] { return device::FinishUpdate{update, orthogonal_.data(), averages}; });
}

void Optimizer::restore(const LearnerState& saved) {
  first_moments_.write(network_.weight_layout().pack(saved.first_moments));
  second_moments_.write(network_.weight_layout().pack(saved.second_moments));
  if (saved.averages) averages_.write(network_.weight_layout().pack(*saved.averages));
  state_.write({&saved.optimizer, 1});
}

}  // namespace dnv2::runtime
