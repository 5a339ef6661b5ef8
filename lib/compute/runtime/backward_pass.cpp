#include "compute/runtime/backward_pass.h"

#include <algorithm>
#include <iterator>

namespace dnv2::runtime {

using graph::WeightRole;

BackwardPass::BackwardPass(const Network& network, const ForwardPass& forward,
                           const HeadGradients& heads, float* gradients,
                           const NarrowGradients& narrow, Program& program)
    : network_(network),
      nodes_(network.fused().nodes),
      forward_(forward),
      gradients_(gradients),
      narrow_(narrow),
      program_(program),
      partial_gradients_(nodes_.size()) {
  for (const Node& node : nodes_) needs_gradient_.push_back(depends_on_trainable_weights(node));
  partial_gradients_[network.fused().coverage] = {heads.coverage};
  partial_gradients_[network.fused().boxes] = {heads.boxes};
  for (auto id = static_cast<NodeId>(nodes_.size()) - 1; id > 0; --id) {
    if (!needs_gradient_[id] || partial_gradients_[id].empty()) continue;
    std::visit([&](const auto& kind) { add(id, kind); }, nodes_[id].kind);
  }
}

void BackwardPass::add(NodeId id, const ConvNode& node) {
  const NodeId input = nodes_[id].input;
  const TensorId gradient = converted(sum_partial_gradients(id, 1).front(), network_.precision());
  if (float* values = gradient_of(node.layer, WeightRole::kKernel)) {
    program_.add([=, this]() -> device::Operation {
      const device::Tensor from = program_.use(forward_.output_of(input));
      const device::Tensor result{values, network_.kernel(node.layer).shape};
      if (node.depthwise)
        return device::DepthwiseBackwardWeights{*node.depthwise, from, program_.use(gradient),
                                                result};
      return device::ConvBackwardWeights{node.window, from, program_.use(gradient),
                                         narrow_.kernel_gradient_of(node).value_or(result)};
    });
  }
  if (const std::optional<TensorId> partial = new_partial_gradient(input)) {
    program_.add([=, this]() -> device::Operation {
      const device::Tensor from = program_.use(gradient);
      const device::Tensor kernel = forward_.kernel_of(id);
      if (node.depthwise)
        return device::DepthwiseBackwardData{*node.depthwise, from, kernel, program_.use(partial)};
      return device::ConvBackwardData{node.window, from, kernel, program_.use(partial)};
    });
  }
}

void BackwardPass::add(NodeId id, const NormNode& node) {
  const std::vector<TensorId> gradients = sum_partial_gradients(id, 2);
  const NormBuilder main = norm_gradients_of(id);
  NormBuilder shortcut = [] { return device::NormGradients{}; };
  std::optional<TensorId> residual_partial;
  if (!node.residual || !forward_.is_applied_by_reader(*node.residual)) {
    residual_partial = new_partial_gradient(node.residual);
  } else if (needs_gradient_[*node.residual]) {
    shortcut = norm_gradients_of(*node.residual);
  }
  program_.add([=, this] {
    device::NormBackward op{.activation = forward_.activation_of(id),
                            .slope_bits = forward_.choices_of(id),
                            .output_gradient = program_.use(gradients[0]),
                            .main = main(),
                            .shortcut = shortcut(),
                            .residual_gradient = program_.use(residual_partial)};
    if (gradients.size() == 2) op.second_output_gradient = program_.use(gradients[1]);
    return op;
  });
}

BackwardPass::NormBuilder BackwardPass::norm_gradients_of(NodeId id) {
  const auto& node = std::get<NormNode>(nodes_[id].kind);
  const std::optional<TensorId> input_partial = new_partial_gradient(nodes_[id].input);
  float* bias = gradient_of(node.bias, WeightRole::kBias);
  float* gamma = gradient_of(node.batch_norm, WeightRole::kGamma);
  float* beta = gradient_of(node.batch_norm, WeightRole::kBeta);
  return [=, this] {
    const device::Normalized norm = forward_.normalized_by(id);
    return device::NormGradients{.statistics = forward_.statistics_of(id),
                                 .input = norm.input,
                                 .coefficients = norm.coefficients,
                                 .input_gradient = program_.use(input_partial),
                                 .bias_gradient = bias,
                                 .gamma_gradient = gamma,
                                 .beta_gradient = beta};
  };
}

void BackwardPass::add(NodeId id, const graph::Pool& node) {
  const TensorId gradient = sum_partial_gradients(id, 1).front();
  const std::optional<TensorId> partial = new_partial_gradient(nodes_[id].input);
  program_.add([=, this] {
    return device::PoolBackward{node.kind, node.window, forward_.choices_of(id),
                                program_.use(gradient), program_.use(partial)};
  });
}

void BackwardPass::add(NodeId id, const graph::Pad& node) {
  const TensorId gradient = sum_partial_gradients(id, 1).front();
  const std::optional<TensorId> partial = new_partial_gradient(nodes_[id].input);
  program_.add([=, this] {
    return device::ShiftPixels{-node.top, -node.left, program_.use(gradient),
                               program_.use(partial)};
  });
}

void BackwardPass::add(NodeId id, const graph::Upsample& /*node*/) {
  const TensorId gradient = sum_partial_gradients(id, 1).front();
  const std::optional<TensorId> partial = new_partial_gradient(nodes_[id].input);
  program_.add([=, this] {
    return device::UpsampleBackward{program_.use(gradient), program_.use(partial)};
  });
}

void BackwardPass::add(NodeId id, const ConcatNode& node) {
  const TensorId gradient = sum_partial_gradients(id, 1).front();
  int first = 0;
  for (const NodeId part : node.parts) {
    const int count = nodes_[part].shape.channels;
    if (const std::optional<TensorId> partial = new_partial_gradient(part)) {
      program_.add([=, this] {
        const device::Tensor result = program_.use(partial);
        return device::CopyChannels{.input = program_.use(gradient),
                                    .first_input = first,
                                    .output = result,
                                    .count = count,
                                    .zeros = result.shape.channels - count};
      });
    }
    first += count;
  }
}

void BackwardPass::add(NodeId id, const graph::GlobalPool& /*node*/) {
  const NodeId input = nodes_[id].input;
  const TensorId gradient = sum_partial_gradients(id, 1).front();
  const std::optional<TensorId> partial = new_partial_gradient(input);
  program_.add([=, this] {
    return device::ScaleImages{.factors = program_.use(gradient),
                               .constant = 1.0F / nodes_[input].shape.size.area(),
                               .output = program_.use(partial)};
  });
}

void BackwardPass::add(NodeId id, const GateNode& node) {
  const NodeId input = nodes_[id].input;
  const TensorId gradient = sum_partial_gradients(id, 1).front();
  if (const std::optional<TensorId> partial = new_partial_gradient(node.factors)) {
    program_.add([=, this] {
      return device::SumImages{.input = program_.use(gradient),
                               .weights = program_.use(forward_.output_of(input)),
                               .output = program_.use(partial)};
    });
  }
  if (const std::optional<TensorId> partial = new_partial_gradient(input)) {
    program_.add([=, this] {
      return device::ScaleImages{.input = program_.use(gradient),
                                 .factors = program_.use(forward_.output_of(node.factors)),
                                 .output = program_.use(partial)};
    });
  }
}

void BackwardPass::add(NodeId id, const DropNode& /*node*/) {
  const TensorId gradient = sum_partial_gradients(id, 1).front();
  const std::optional<TensorId> partial = new_partial_gradient(nodes_[id].input);
  program_.add([=, this] { return forward_.drop_of(id, gradient, *partial); });
}

// Gradients pass unchanged through INT8 rounding (straight-through), even where it clamps.
void BackwardPass::add(NodeId id, const QuantizeNode& /*node*/) {
  std::ranges::copy(partial_gradients_[id],
                    std::back_inserter(partial_gradients_[nodes_[id].input]));
}

bool BackwardPass::is_trainable(std::optional<graph::LayerId> layer) const {
  return layer && network_.graph()[*layer].trainable;
}

bool BackwardPass::depends_on_trainable_weights(const Node& node) const {
  if (std::holds_alternative<ImageNode>(node.kind)) return false;
  if (std::ranges::any_of(node.inputs(), [&](NodeId id) -> bool { return needs_gradient_[id]; }))
    return true;
  if (const auto* conv = std::get_if<ConvNode>(&node.kind)) return is_trainable(conv->layer);
  const auto* norm = std::get_if<NormNode>(&node.kind);
  return norm && (is_trainable(norm->bias) || is_trainable(norm->batch_norm));
}

float* BackwardPass::gradient_of(std::optional<graph::LayerId> layer, WeightRole role) {
  if (!is_trainable(layer)) return nullptr;
  const WeightSlot& slot = network_.weight_layout().slot(*layer, role);
  written_.push_back({slot.offset, slot.offset + slot.shape.elements(), program_.size() + 1});
  return gradients_ + slot.offset;
}

std::optional<TensorId> BackwardPass::new_partial_gradient(std::optional<NodeId> id) {
  if (!id || !needs_gradient_[*id]) return std::nullopt;
  return partial_gradients_[*id].emplace_back(program_.declare_like(forward_.output_of(*id)));
}

const std::vector<TensorId>& BackwardPass::sum_partial_gradients(NodeId id, int most) {
  std::vector<TensorId>& partials = partial_gradients_[id];
  while (std::ssize(partials) > most) {
    const TensorId first = partials.back();
    partials.pop_back();
    const TensorId second = partials.back();
    const TensorId sum = partials.back() = program_.declare_like(first);
    program_.add([=, this] {
      return device::NormForward{.main = {program_.use(first)},
                                 .residual = {program_.use(second)},
                                 .output = program_.use(sum)};
    });
  }
  return partials;
}

TensorId BackwardPass::converted(TensorId tensor, device::DataType type) {
  const device::Tensor source = program_.tensor(tensor);
  if (source.type == type) return tensor;
  const TensorId result = program_.declare(source.shape, type);
  program_.add([=, this] { return device::Convert{program_.use(tensor), program_.use(result)}; });
  return result;
}

}  // namespace dnv2::runtime
