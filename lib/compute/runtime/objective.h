// The loss stage of a training step: it compares the heads' outputs with the targets, and computes
// the cost and its gradients.
#pragma once

#include <span>

#include "compute/runtime/backward_pass.h"

namespace dnv2::runtime {

class Objective {
 public:
  // The training targets of a step's images, in host memory.
  struct Inputs {
    std::span<const device::CellTarget> targets;  // targets as [image][class][row][column]
  };

  // `images` is the number of images in one batch.
  Objective(const Network& network, int images, const LossSettings& loss);

  // Returns whether the forward pass must leave out the coverage's sigmoid.
  bool takes_logits() const { return loss_.kind == LossKind::kQuality; }

  // Adds the loss to the program. Its gradients are multiplied by the loss scale in `state`.
  HeadGradients add_loss(const ForwardPass& forward, device::StepState* state,
                         Program& program) const;

  // Queues the upload of the targets of one of a step's batches, for the program's next run.
  void feed(const Inputs& inputs, int batch, int batches);

  // Uploads the factors on each class's costs. Waits for the queue.
  void set_class_weights(std::span<const device::ClassWeights> weights) {
    class_weights_.write(weights);
  }

  // Returns the latest run's unweighted coverage cost and box cost for each class.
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
