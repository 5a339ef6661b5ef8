#include "compute/runtime/muon_plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>
#include <variant>

namespace dnv2::runtime {
namespace {

bool suits_muon(const graph::Graph& graph, const graph::Layer& layer) {
  const auto* conv = std::get_if<graph::Conv>(&layer.kind);
  return conv && !conv->depthwise && layer.trainable && !layer.is_head() &&
         !is_image(graph, layer.inputs.front());
}

// Returns the factor that makes Muon's step as large as Adam's typical one, which has a root mean
// square of 0.2, so that the two can share a learning rate (Liu et al., 2025).
float muon_scale(const graph::Weight& kernel) {
  const std::vector<int>& shape = kernel.shape;
  return 0.2F * std::sqrt(static_cast<float>(std::max(shape[0] * shape[1] * shape[2], shape[3])));
}

}  // namespace

MuonPlan plan_muon(const Network& network, std::vector<device::WeightGroup> groups) {
  const graph::Graph& graph = network.graph();
  std::map<std::tuple<int, int, int, float>, std::vector<WeightSlot>> by_shape;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    if (!suits_muon(graph, graph[id])) continue;
    const WeightSlot& slot = network.weight_layout().slot(id, graph::WeightRole::kKernel);
    const int rows = slot.shape.batch;
    const auto columns = static_cast<int>(slot.shape.elements() / rows);
    by_shape[{std::min(rows, columns), rows, columns, muon_scale(graph[id].weights.front())}]
        .push_back(slot);
  }

  MuonPlan plan{std::move(groups)};
  for (const auto& [shape, slots] : by_shape) {
    const auto [side, rows, columns, scale] = shape;
    if (plan.runs.empty() || plan.runs.back().front().shorter_side() != side)
      plan.runs.emplace_back();
    plan.runs.back().push_back({plan.values, static_cast<int>(slots.size()), rows, columns, scale});
    for (const WeightSlot& slot : slots) {
      for (std::size_t i = 0; i < slot.shape.elements(); i += device::kChannelGroup) {
        plan.groups[(slot.offset + i) / device::kChannelGroup].muon_group =
            static_cast<int>((plan.values + i) / device::kChannelGroup);
      }
      plan.values += slot.shape.elements();
    }
  }
  return plan;
}

}  // namespace dnv2::runtime
