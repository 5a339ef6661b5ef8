#include "compute/runtime/weight_layout.h"

#include <algorithm>

namespace dnv2::runtime {
namespace {

// Calls visit(index in the weight, index in the flat buffer) for each value.
template <typename Visit>
void for_each_value(const graph::Weight& weight, const WeightSlot& slot, const Visit& visit) {
  if (weight.role != graph::WeightRole::kKernel) {
    for (std::size_t i = 0; i < weight.values.size(); ++i) visit(i, slot.offset + i);
    return;
  }
  const std::size_t taps = weight.shape[0] * weight.shape[1];
  const std::size_t inputs = weight.shape[2];
  const std::size_t filters = weight.shape[3];
  // Copy a few filters at a time, so that both sides of the transpose stay in cache.
  constexpr std::size_t kBlock = 8;
  for (std::size_t first = 0; first < filters; first += kBlock) {
    for (std::size_t tap = 0; tap < taps; ++tap) {
      for (std::size_t input = 0; input < inputs; ++input) {
        for (std::size_t filter = first; filter < std::min(first + kBlock, filters); ++filter) {
          visit((tap * inputs + input) * filters + filter,
                slot.offset + (filter * taps + tap) * slot.shape.channels + input);
        }
      }
    }
  }
}

// Returns the number of channels in a layer's output on the device, including padding.
int padded_channels(const device::Backend& backend, const graph::Graph& graph, graph::LayerId id) {
  const int channels = graph[id].shape.channels;
  return is_image(graph, id) ? backend.image_channels(channels)
                             : round_up(channels, device::kChannelGroup);
}

}  // namespace

WeightLayout::WeightLayout(const device::Backend& backend, const graph::Graph& graph,
                           WeightSet set) {
  std::vector<graph::LayerId> quantizers;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    const int channels = padded_channels(backend, graph, id);
    for (const graph::Weight& weight : graph[id].weights) {
      if (weight.is_statistic() != (set == WeightSet::kStatistics)) continue;
      if (weight.role == graph::WeightRole::kRange) {
        quantizers.push_back(id);
        continue;
      }
      device::Shape shape{1, 1, 1, channels};
      if (weight.role == graph::WeightRole::kKernel) {
        shape = {std::get<graph::Conv>(graph[id].kind).depthwise ? 1 : channels, weight.shape[0],
                 weight.shape[1], padded_channels(backend, graph, graph[id].inputs[0])};
      }
      slots_[{id, weight.role}] = {size_, shape};
      // Round up so that a 16-bit copy of the buffer also has the 32-byte alignment of a Tensor.
      size_ += round_up(shape.elements(), std::size_t{2} * device::kChannelGroup);
    }
  }
  for (const graph::LayerId id : quantizers) {
    slots_[{id, graph::WeightRole::kRange}] = {size_++, {1, 1, 1, 1}};
    ++range_count_;
  }
}

std::vector<float> WeightLayout::pack(const graph::Graph& graph) const {
  std::vector<float> flat(size_);
  for (const auto& [key, slot] : slots_) {
    const graph::Weight& weight = *graph[key.first].find(key.second);
    for_each_value(weight, slot,
                   [&](std::size_t from, std::size_t to) { flat[to] = weight.values[from]; });
  }
  return flat;
}

void WeightLayout::unpack(std::span<const float> flat, graph::Graph& graph) const {
  for (const auto& [key, slot] : slots_) {
    graph::Weight& weight =
        *std::ranges::find(graph[key.first].weights, key.second, &graph::Weight::role);
    for_each_value(weight, slot,
                   [&](std::size_t to, std::size_t from) { weight.values[to] = flat[from]; });
  }
}

std::vector<device::WeightGroup> WeightLayout::groups(
    const graph::Graph& graph, const std::function<float(const graph::Layer&)>& rate_of) const {
  std::vector<device::WeightGroup> groups(size_ / device::kChannelGroup);
  for (const auto& [key, slot] : slots_) {
    const graph::Layer& layer = graph[key.first];
    std::fill_n(groups.begin() + slot.offset / device::kChannelGroup,
                slot.shape.elements() / device::kChannelGroup,
                device::WeightGroup{.trainable = layer.trainable,
                                    .regularized = layer.is<graph::Conv>(),
                                    .decays = key.second == graph::WeightRole::kKernel,
                                    .rate = rate_of(layer)});
  }
  return groups;
}

}  // namespace dnv2::runtime
