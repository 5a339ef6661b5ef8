#include "compute/runtime/fusion.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace dnv2::runtime {
namespace {

// The parts of a NormNode, in the order that it applies them.
enum class Stage { kNothing, kBias, kBatchNorm, kResidual, kActivation };

Stage last_stage(const NormNode& norm) {
  if (norm.activation != Activation::kLinear) return Stage::kActivation;
  if (norm.residual) return Stage::kResidual;
  if (norm.batch_norm) return Stage::kBatchNorm;
  return norm.bias ? Stage::kBias : Stage::kNothing;
}

// A layer's output during fusion: a node's output, plus either a pending NormNode that later layers
// may still join, or pending zero padding that a convolution may absorb.
struct Value {
  NodeId node = 0;
  NormNode pending;
  std::optional<graph::Pad> zeros;
};

class Fuser {
 public:
  explicit Fuser(const graph::Graph& graph)
      : graph_(graph), values_(graph.size()), readers_(find_readers(graph)) {}

  FusedGraph run(std::span<const graph::LayerId> watched) {
    check_head(graph_.coverage_head());
    check_head(graph_.box_head());
    watched_ = watched;
    for (graph::LayerId id = 0; id < graph_.size(); ++id) {
      values_[id] = std::visit([&](const auto& kind) { return lower(id, kind); }, graph_[id].kind);
      check_activation(id);
    }
    fused_.coverage = settle(graph_.coverage_head());
    fused_.boxes = settle(graph_.box_head());
    for (const graph::LayerId id : watched) fused_.watched.push_back(settle(id));
    return std::move(fused_);
  }

 private:
  Value lower(graph::LayerId id, const graph::Input&) { return {add(id, ImageNode{}, 0)}; }

  Value lower(graph::LayerId id, const graph::Conv& conv) {
    const graph::LayerId input = graph_[id].inputs[0];
    const std::optional<graph::Pad> zeros = values_[input].zeros;
    ConvNode node{id, conv.window, conv.quantized};
    const auto [size, stride, padding] = conv.window;
    const bool takes_zeros =
        conv.depthwise || (padding == 0 && zeros == graph::Pad::all_round(size / 2));
    if (conv.depthwise) {
      const graph::Pad more = zeros.value_or(graph::Pad{});
      node.depthwise = {size, stride, padding + more.top, padding + more.left};
    } else if (takes_zeros) {
      node.window.padding = size / 2;
    }
    Value value{add(id, node, zeros && takes_zeros ? values_[input].node : settle(input))};
    if (conv.has_bias) value.pending.bias = id;
    value.pending.activation = conv.activation;
    return value;
  }

  Value lower(graph::LayerId id, const graph::BatchNorm&) {
    Value value = open_for(Stage::kBatchNorm, graph_[id].inputs[0]);
    value.pending.batch_norm = id;
    return value;
  }

  Value lower(graph::LayerId id, const graph::Add&) {
    graph::LayerId main = graph_[id].inputs[0];
    graph::LayerId shortcut = graph_[id].inputs[1];
    if (!can_join(Stage::kResidual, main)) std::swap(main, shortcut);
    const NodeId residual = settle(shortcut);
    Value value = open_for(Stage::kResidual, main);
    value.pending.residual = residual;
    return value;
  }

  Value lower(graph::LayerId id, const graph::Activate& activate) {
    const graph::LayerId input = graph_[id].inputs[0];
    // Only a ReLU-like activation can fuse after a residual sum, since the backward pass gets just
    // one saved bit per element for its derivative.
    if (values_[input].pending.residual && !device::has_two_slopes(activate.activation)) {
      settle(input);
    }
    Value value = open_for(Stage::kActivation, input);
    value.pending.activation = activate.activation;
    return value;
  }

  Value lower(graph::LayerId id, const graph::Pool& pool) {
    constexpr int kWidestMaxPool = 16;  // the index of the maximum must fit in a byte
    if (pool.kind == PoolKind::kMax && pool.window.size > kWidestMaxPool) {
      throw InputError("layer {}: a max pool may be at most {} wide", graph_[id].name,
                       kWidestMaxPool);
    }
    return {add(id, pool, settle_input(id))};
  }

  Value lower(graph::LayerId id, const graph::Pad& pad) {
    return {.node = settle_input(id), .zeros = pad};
  }

  Value lower(graph::LayerId id, const graph::Upsample& upsample) {
    return {add(id, upsample, settle_input(id))};
  }

  // A Pad node copies into an output of any size, so one that adds no zeros can crop.
  Value lower(graph::LayerId id, const graph::Crop&) {
    if (cropped_by(graph_, graph_[id]) == Size{}) return {settle_input(id)};
    return {add(id, graph::Pad{}, settle_input(id))};
  }

  Value lower(graph::LayerId id, const graph::Concat&) {
    ConcatNode node;
    for (const graph::LayerId input : graph_[id].inputs) node.parts.push_back(settle(input));
    return {add(id, node, node.parts.front())};
  }

  Value lower(graph::LayerId id, const graph::GlobalPool& pool) {
    return {add(id, pool, settle_input(id))};
  }

  Value lower(graph::LayerId id, const graph::Reshape&) { return {settle_input(id)}; }

  Value lower(graph::LayerId id, const graph::Gate&) {
    const NodeId factors = settle(graph_[id].inputs[1]);
    return {add(id, GateNode{factors}, settle_input(id))};
  }

  Value lower(graph::LayerId id, const graph::Drop& drop) {
    return {add(id, DropNode{id, drop.rate}, settle_input(id))};
  }

  Value lower(graph::LayerId id, const graph::Quantize&) {
    return {add(id, QuantizeNode{id}, settle_input(id))};
  }

  bool can_join(Stage stage, graph::LayerId id) const {
    return readers_[id].size() == 1 && std::ranges::count(watched_, id) == 0 &&
           !values_[id].zeros && last_stage(values_[id].pending) < stage;
  }

  // Returns the layer's output, ready to fuse `stage` onto it, in a new NormNode if need be.
  Value open_for(Stage stage, graph::LayerId id) {
    return can_join(stage, id) ? values_[id] : Value{settle(id)};
  }

  // Returns the node that holds the layer's output, first adding nodes for anything pending.
  NodeId settle(graph::LayerId id) {
    Value& value = values_[id];
    if (last_stage(value.pending) != Stage::kNothing) value = {add(id, value.pending, value.node)};
    if (value.zeros) value = {add(id, *value.zeros, value.node)};
    return value.node;
  }

  NodeId settle_input(graph::LayerId id) { return settle(graph_[id].inputs[0]); }

  NodeId add(graph::LayerId id, decltype(Node::kind) kind, NodeId input) {
    const Node node{std::move(kind), input, graph_[id].shape, graph_[id].is_head(),
                    is_image(graph_, id)};
    const auto* conv = std::get_if<ConvNode>(&node.kind);
    const bool may_read_image = node.holds_image || (conv != nullptr && !conv->depthwise);
    const auto holds_image = [&](NodeId other) { return fused_.nodes[other].holds_image; };
    if (!may_read_image && std::ranges::any_of(node.inputs(), holds_image)) {
      throw InputError("layer {}: only a convolution can read the input image", graph_[id].name);
    }
    fused_.nodes.push_back(node);
    return static_cast<NodeId>(fused_.nodes.size()) - 1;
  }

  void check_head(graph::LayerId id) const {
    const auto* conv = std::get_if<graph::Conv>(&graph_[id].kind);
    if (!conv || !conv->window.is_pointwise() || conv->depthwise || !readers_[id].empty()) {
      throw InputError("layer {} must be a 1x1 convolution that ends the network", graph_[id].name);
    }
  }

  // Allows a sigmoid only in a head or a gate: elsewhere it would set padding channels to 0.5.
  void check_activation(graph::LayerId id) const {
    if (values_[id].pending.activation == Activation::kSigmoid && !only_opens_gates(id)) {
      throw InputError("layer {}: a sigmoid is supported only in a head or a gate",
                       graph_[id].name);
    }
  }

  bool only_opens_gates(graph::LayerId id) const {
    return std::ranges::all_of(readers_[id], [&](graph::LayerId reader) {
      if (graph_[reader].is<graph::Quantize>()) return only_opens_gates(reader);
      return graph_[reader].is<graph::Gate>() && graph_[reader].inputs[0] != id;
    });
  }

  const graph::Graph& graph_;
  std::vector<Value> values_;
  std::vector<std::vector<graph::LayerId>> readers_;
  std::span<const graph::LayerId> watched_;
  FusedGraph fused_;
};

}  // namespace

std::vector<NodeId> Node::inputs() const {
  if (const auto* concat = std::get_if<ConcatNode>(&kind)) return concat->parts;
  if (const auto* gate = std::get_if<GateNode>(&kind)) return {input, gate->factors};
  if (const auto* norm = std::get_if<NormNode>(&kind); norm && norm->residual)
    return {input, *norm->residual};
  return {input};
}

std::optional<NodeId> FusedGraph::only_reader_of(NodeId id) const {
  if (id == coverage || id == boxes || std::ranges::count(watched, id) > 0) return std::nullopt;
  std::vector<NodeId> readers;
  for (NodeId other = id + 1; other < std::ssize(nodes); ++other) {
    readers.insert(readers.end(), std::ranges::count(nodes[other].inputs(), id), other);
  }
  return readers.size() == 1 ? std::optional(readers.front()) : std::nullopt;
}

FusedGraph fuse(const graph::Graph& graph, std::span<const graph::LayerId> watched) {
  return Fuser(graph).run(watched);
}

}  // namespace dnv2::runtime
