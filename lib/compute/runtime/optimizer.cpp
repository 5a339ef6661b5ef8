#include "compute/runtime/optimizer.h"

#include <array>

namespace dnv2::runtime {

Optimizer::Optimizer(const Network& network, const OptimizerSettings& settings)
    : network_(network),
      settings_(settings),
      first_moments_(network.backend(), network.weights().size()),
      second_moments_(network.backend(), network.weights().size()),
      groups_(network.backend(), network.weights().size() / device::kChannelGroup),
      learning_rate_(network.backend(), 1),
      state_(network.backend(), 1) {
  groups_.write(network.weight_layout().groups(network.graph()));
  state_.write(std::array{device::StepState{.scale_exponent = settings.scaling.initial_exponent}});
}

void Optimizer::add_update(const Gradients& gradients, Program& program) const {
  program.add([=, this] {
    return device::Update{.group_count = static_cast<int>(groups_.size()),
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
                          .state = state_.data()};
  });
}

void Optimizer::restore(const LearnerState& saved) {
  first_moments_.write(network_.weight_layout().pack(saved.first_moments));
  second_moments_.write(network_.weight_layout().pack(saved.second_moments));
  state_.write({&saved.optimizer, 1});
}

}  // namespace dnv2::runtime
