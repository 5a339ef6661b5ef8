// The part of a training step that says what the network should have answered: it turns the heads'
// outputs into a cost and its gradients.
#pragma once

#include <span>

#include "compute/runtime/backward_pass.h"

namespace dnv2::runtime {

class Objective {
 public:
  // What it needs to know of a step's images, in host memory.
  struct Inputs {
    std::span<const device::CellTarget> targets;  // [image][class][row][column]
  };

  // For batches of `images` images.
  Objective(const Network& network, int images, const LossSettings& loss);

  // Whether the forward pass must leave out the coverage's sigmoid.
  bool takes_logits() const { return loss_.kind == LossKind::kQuality; }

  // Adds the operations. The gradients are multiplied by the loss scale in `state`.
  HeadGradients add_loss(const ForwardPass& forward, device::StepState* state,
                         Program& program) const;

  // Queues the copy of the inputs of one of a step's batches, for the program's next run.
  void feed(const Inputs& inputs, int batch, int batches);

  // Waits for the queue.
  void set_class_weights(std::span<const device::ClassWeights> weights) {
    class_weights_.write(weights);
  }

  // The latest run's coverage cost and box cost of each class, before any weighting.
  const DeviceArray<float>& costs() const { return costs_; }

 private:
  const Network& network_;
  LossSettings loss_;
  int classes_;
  FedArray<device::CellTarget> targets_;
  DeviceArray<device::ClassWeights> class_weights_;
  DeviceArray<float> costs_;
};

}  // namespace dnv2::runtime
