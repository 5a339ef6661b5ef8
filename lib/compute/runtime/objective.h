// The loss stage of a training step: it compares the heads' outputs with the targets, and computes
// the cost and its gradients.
#pragma once

#include <span>

#include "compute/runtime/backward_pass.h"

namespace dnv2::runtime {

class Objective {
 public:
  // `geometry` is needed only by a loss that assigns its targets.
  Objective(const Network& network, const BatchShape& batch, const LossSettings& loss,
            const device::GridGeometry& geometry);

  // Returns whether the forward pass must leave out the coverage's sigmoid.
  bool takes_logits() const { return loss_.kind != LossKind::kTao; }

  // Adds the loss to the program. Its gradients are multiplied by the loss scale in `state`.
  HeadGradients add_loss(const ForwardPass& forward, device::StepState* state,
                         Program& program) const;

  // Queues the upload of one batch's labels, for the program's next run.
  void feed(const device::Labels& labels);

  // Uploads the factors on each class's costs. Waits for the queue.
  void set_class_weights(std::span<const device::ClassWeights> weights) {
    class_weights_.write(weights);
  }

  // Returns the latest run's unweighted coverage cost and box cost for each class.
  const DeviceArray<float>& costs() const { return costs_; }

 private:
  bool assigns() const { return loss_.kind == LossKind::kAligned; }
  void add_assignment(TensorId logits, TensorId boxes, Program& program) const;

  const Network& network_;
  LossSettings loss_;
  device::GridGeometry geometry_;
  device::LabelRoom room_;
  int classes_;
  // The host feeds either rasterized targets, or the lists from which the device assigns them.
  FedArray<device::CellTarget> rasterized_;
  FedArray<LabelledBox> objects_;
  FedArray<device::MaskedCells> masks_;
  DeviceArray<device::CellTarget> assigned_;
  DeviceArray<device::ClassWeights> class_weights_;
  DeviceArray<float> costs_;
};

}  // namespace dnv2::runtime
