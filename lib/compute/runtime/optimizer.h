// The part of a training step that changes the weights: Adam and Muon with their moments, the
// regulariser, the loss scale and the weights' moving averages.
#pragma once

#include <functional>

#include "compute/runtime/learner_state.h"
#include "compute/runtime/muon_plan.h"
#include "compute/runtime/network.h"
#include "compute/runtime/program.h"

namespace dnv2::runtime {

struct OptimizerSettings {
  AdamSettings adam;
  Regularizer regularizer;
  device::LossScaling scaling;
  UpdateSettings update;
  // Returns the factor on the learning rate for a layer.
  std::function<float(const graph::Layer&)> rate_of = [](const graph::Layer&) { return 1.0F; };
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

  // Restores the moments, the averages and the StepState from a checkpoint. Waits for the queue.
  void restore(const LearnerState& saved);

  const DeviceArray<device::WeightGroup>& groups() const { return groups_; }
  const DeviceArray<float>& first_moments() const { return first_moments_; }
  const DeviceArray<float>& second_moments() const { return second_moments_; }
  // Returns the weights' moving averages, or an empty array if they are not averaged.
  const DeviceArray<float>& averages() const { return averages_; }
  const DeviceArray<device::StepState>& state() const { return state_; }

 private:
  Optimizer(const Network& network, const OptimizerSettings& settings, MuonPlan muon);

  const Network& network_;
  OptimizerSettings settings_;
  DeviceArray<float> first_moments_;
  DeviceArray<float> second_moments_;
  DeviceArray<float> averages_;
  std::vector<std::vector<device::MatrixRun>> muon_runs_;
  // Muon's matrices, before and after they are orthogonalised.
  DeviceArray<float> directions_;
  DeviceArray<float> orthogonal_;
  DeviceArray<device::WeightGroup> groups_;
  DeviceArray<float> learning_rate_;
  DeviceArray<device::StepState> state_;
};

}  // namespace dnv2::runtime
