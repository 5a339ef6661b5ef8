#include "compute/runtime/network.h"

namespace dnv2::runtime {

Network::Network(device::Backend& backend, graph::Graph graph, device::DataType precision,
                 std::span<const graph::LayerId> watched)
    : backend_(backend),
      graph_(std::move(graph)),
      precision_(precision),
      fused_(fuse(graph_, watched)),
      weight_layout_(backend, graph_, WeightSet::kLearnt),
      statistics_layout_(backend, graph_, WeightSet::kStatistics),
      weights_(backend, weight_layout_.size()),
      statistics_(backend, statistics_layout_.size()) {
  if (precision != device::DataType::kFloat32) {
    narrow_weights_ = backend.allocate(weights_.size() * device::size_of(precision));
    const device::Shape flat{1, 1, static_cast<int>(weights_.size() / device::kChannelGroup),
                             device::kChannelGroup};
    copy_to_narrow_ = backend.prepare(
        device::Convert{{weights_.data(), flat}, {narrow_weights(), flat, precision}});
  }
  set_statistics(statistics_layout_.pack(graph_));
  set_weights(weight_layout_.pack(graph_));
}

graph::Graph Network::snapshot() const {
  graph::Graph current = graph_;
  weight_layout_.unpack(weights_.read(), current);
  statistics_layout_.unpack(statistics_.read(), current);
  return current;
}

void Network::set_weights(std::span<const float> values) {
  weights_.write(values);
  if (copy_to_narrow_) copy_to_narrow_();
  note_change();
}

void Network::set_statistics(std::span<const float> values) {
  statistics_.write(values);
  note_change();
}

device::Tensor Network::kernel(graph::LayerId id) const {
  const WeightSlot& slot = weight_layout_.slot(id, graph::WeightRole::kKernel);
  auto* buffer = static_cast<std::byte*>(narrow_weights() ? narrow_weights() : weights_.data());
  return {buffer + slot.offset * device::size_of(precision_), slot.shape, precision_};
}

device::Tensor Network::exact_kernel(graph::LayerId id) const {
  const WeightSlot& slot = weight_layout_.slot(id, graph::WeightRole::kKernel);
  return {weights_.data() + slot.offset, slot.shape};
}

const float* Network::vector(graph::LayerId id, graph::WeightRole role) const {
  if (graph_[id].find(role)->is_statistic()) {
    return statistics_.data() + statistics_layout_.slot(id, role).offset;
  }
  return weights_.data() + weight_layout_.slot(id, role).offset;
}

}  // namespace dnv2::runtime
