#include "compute/runtime/objective.h"

#include <stdexcept>

namespace dnv2::runtime {

namespace {

std::size_t target_count(const graph::Graph& graph, int images) {
  return std::size_t{1} * images * graph.class_count() * graph.grid().area();
}

}  // namespace

Objective::Objective(const Network& network, const BatchShape& batch, const LossSettings& loss,
                     const device::GridGeometry& geometry)
    : network_(network),
      loss_(loss),
      geometry_(geometry),
      room_(batch.room),
      classes_(network.graph().class_count()),
      rasterized_(network.backend(), assigns() ? 0 : target_count(network.graph(), batch.images)),
      objects_(network.backend(), std::size_t{1} * batch.images * room_.objects),
      masks_(network.backend(), std::size_t{1} * batch.images * room_.masks),
      assigned_(network.backend(), assigns() ? target_count(network.graph(), batch.images) : 0),
      class_weights_(network.backend(), classes_),
      costs_(network.backend(), 2 * classes_) {}

HeadGradients Objective::add_loss(const ForwardPass& forward, device::StepState* state,
                                  Program& program) const {
  const TensorId coverage = forward.output_of(network_.fused().coverage);
  const TensorId boxes = forward.output_of(network_.fused().boxes);
  if (assigns()) add_assignment(coverage, boxes, program);
  const HeadGradients gradients{program.declare_like(coverage), program.declare_like(boxes)};
  program.add([=, this, &program]() -> device::Operation {
    const device::Loss loss{.classes = classes_,
                            .coverage = program.use(coverage),
                            .boxes = program.use(boxes),
                            .targets = assigns() ? assigned_.data() : rasterized_.data(),
                            .weights = class_weights_.data(),
                            .state = state,
                            .coverage_gradient = program.use(gradients.coverage),
                            .box_gradient = program.use(gradients.boxes),
                            .costs = costs_.data()};
    if (takes_logits()) return device::QualityLoss{loss, loss_};
    return loss;
  });
  return gradients;
}

void Objective::add_assignment(TensorId logits, TensorId boxes, Program& program) const {
  program.add([=, this, &program] {
    return device::Assign{.settings = loss_.assignment,
                          .geometry = geometry_,
                          .classes = classes_,
                          .logits = program.use(logits),
                          .boxes = program.use(boxes),
                          .room = room_,
                          .objects = objects_.data(),
                          .masks = masks_.data(),
                          .targets = assigned_.data()};
  });
}

void Objective::feed(const device::Labels& labels) {
  const auto fill = [](auto& array, auto values) {
    if (values.size() != array.size()) {
      throw std::logic_error("a step was started with labels of another shape");
    }
    if (!values.empty()) array.feed(values);
  };
  fill(rasterized_, labels.targets);
  fill(objects_, labels.objects);
  fill(masks_, labels.masks);
}

}  // namespace dnv2::runtime
