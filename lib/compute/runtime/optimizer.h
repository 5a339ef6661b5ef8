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
    float* sums = nullptr;   // summed gradients, in the layout of the network's weights
    int batches = 1;         // number of batches summed, over all ranks
    float* probe = nullptr;  // Probe's result: NaN if the cost or a new statistic was not finite
    device::Staged statistics;
  };

  Optimizer(const Network& network, const OptimizerSettings& settings);

  // Adds the update to the program. If any input is not finite, it changes only the StepState.
  void add_update(const Gradients& gradients, Program& program) const;

  // Queues the upload of the learning rate. Do not touch `rate` until a later fence.
  void upload_learning_rate(const float* rate) { learning_rate_.upload({rate, 1}); }

  // Restores Adam's moments and the StepState from a checkpoint. Waits for the queue.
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
