#include "compute/runtime/objective.h"

#include <stdexcept>

namespace dnv2::runtime {

Objective::Objective(const Network& network, int images, const LossSettings& loss)
    : network_(network),
      loss_(loss),
      classes_(network.graph().class_count()),
      targets_(network.backend(),
               std::size_t{1} * images * classes_ * network.graph().grid().area()),
      class_weights_(network.backend(), classes_),
      costs_(network.backend(), 2 * classes_) {}

HeadGradients Objective::add_loss(const ForwardPass& forward, device::StepState* state,
                                  Program& program) const {
  const TensorId coverage = forward.output_of(network_.fused().coverage);
  const TensorId boxes = forward.output_of(network_.fused().boxes);
  const HeadGradients gradients{program.declare_like(coverage), program.declare_like(boxes)};
  program.add([=, this, &program]() -> device::Operation {
    const device::Loss loss{.classes = classes_,
                            .coverage = program.use(coverage),
                            .boxes = program.use(boxes),
                            .targets = targets_.data(),
                            .weights = class_weights_.data(),
                            .state = state,
                            .coverage_gradient = program.use(gradients.coverage),
                            .box_gradient = program.use(gradients.boxes),
                            .costs = costs_.data()};
    if (loss_.kind == LossKind::kQuality) return device::QualityLoss{loss, loss_};
    return loss;
  });
  return gradients;
}

void Objective::feed(const Inputs& inputs, int batch, int batches) {
  if (inputs.targets.size() != batches * targets_.size()) {
    throw std::logic_error("a step was started with targets of another shape");
  }
  targets_.feed(inputs.targets.subspan(batch * targets_.size(), targets_.size()));
}

}  // namespace dnv2::runtime
