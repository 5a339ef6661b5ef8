#include "compute/runtime/narrow_gradients.h"

#include <algorithm>

namespace dnv2::runtime {

using device::kChannelGroup;

NarrowGradients::NarrowGradients(const Network& network) : network_(network) {
  for (const Node& node : network.fused().nodes) {
    const auto* conv = std::get_if<ConvNode>(&node.kind);
    if (!conv || !is_narrow(*conv)) continue;
    const WeightSlot& slot = network.weight_layout().slot(conv->layer, graph::WeightRole::kKernel);
    kernels_.push_back({slot.offset, slot.offset + slot.shape.elements()});
  }
  if (kernels_.empty()) return;

  std::vector<std::uint8_t> flags(network.weights().size() / kChannelGroup);
  for (const GradientRange& kernel : kernels_) {
    std::fill(flags.begin() + kernel.begin / kChannelGroup,
              flags.begin() + kernel.end / kChannelGroup, 1);
  }
  values_ = network.backend().allocate(network.weights().size() * size_of(network.precision()));
  is_narrow_.emplace(network.backend(), flags.size()).write(flags);
}

std::optional<device::Tensor> NarrowGradients::kernel_gradient_of(const ConvNode& node) const {
  if (!is_narrow(node)) return std::nullopt;
  const WeightSlot& slot = network_.weight_layout().slot(node.layer, graph::WeightRole::kKernel);
  return device::Tensor{address_of(slot.offset), slot.shape, network_.precision()};
}

std::optional<device::Widen> NarrowGradients::widening_of(const GradientRange& range,
                                                          float* gradients) const {
  std::size_t begin = range.end;
  std::size_t end = range.begin;
  for (const GradientRange& kernel : kernels_) {
    if (kernel.begin < range.begin || kernel.end > range.end) continue;
    begin = std::min(begin, kernel.begin);
    end = std::max(end, kernel.end);
  }
  if (begin >= end) return std::nullopt;
  return device::Widen{.group_count = static_cast<int>((end - begin) / kChannelGroup),
                       .is_chosen = is_narrow_->data() + begin / kChannelGroup,
                       .narrow = address_of(begin),
                       .narrow_type = network_.precision(),
                       .wide = gradients + begin};
}

bool NarrowGradients::is_narrow(const ConvNode& node) const {
  return !node.depthwise && network_.graph()[node.layer].trainable &&
         network_.backend().kernel_gradient_type(node.window, network_.precision()) !=
             device::DataType::kFloat32;
}

void* NarrowGradients::address_of(std::size_t offset) const {
  return values_.data() + offset * size_of(network_.precision());
}

}  // namespace dnv2::runtime
