// The part of a training step that changes the weights: Adam with its moments, the regulariser and
// the loss scale.
#pragma once

#include "compute/runtime/learner_state.h"
#include "compute/runtime/network.h"
#include "compute/runtime/program.h"

namespace dnv2::runtime {

struct OptimizerSettings {
  AdamSettings adam;
  Regularizer regularizer;
  device::LossScaling scaling;
};

class Optimizer {
 public:
  // What a step leaves on the device for the update.
  struct Gradients {
    float* sums = nullptr;   // laid out like the network's weights
    int batches = 1;         // how many are summed, over all ranks
    float* probe = nullptr;  // not finite if the cost or a statistic was not
    device::Staged statistics;
  };

  Optimizer(const Network& network, const OptimizerSettings& settings);

  // Adds the operation. It changes nothing but the loss scale unless all its inputs are finite.
  void add_update(const Gradients& gradients, Program& program) const;

  // Queues a copy. Leave `rate` alone until a later fence.
  void upload_learning_rate(const float* rate) { learning_rate_.upload({rate, 1}); }

  // Takes up a checkpoint's moments and scalars. Waits for the queue.
  void restore(const LearnerState& saved);

  const DeviceArray<float>& first_moments() const { return first_moments_; }
  const DeviceArray<float>& second_moments() const { return second_moments_; }
  const DeviceArray<device::StepState>& state() const { return state_; }

 private:
  const Network& network_;
  OptimizerSettings settings_;
  DeviceArray<float> first_moments_;
  DeviceArray<float> second_moments_;
  DeviceArray<device::WeightGroup> groups_;
  DeviceArray<float> learning_rate_;
  DeviceArray<device::StepState> state_;
};

}  // namespace dnv2::runtime
