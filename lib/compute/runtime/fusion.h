// Regroups a graph's layers into the coarse operations that a device offers.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "compute/device/operations.h"
#include "model/graph/graph.h"

namespace dnv2::runtime {

// An index in FusedGraph::nodes.
using NodeId = int;

struct ImageNode {};

// A convolution without its bias and activation.
struct ConvNode {
  graph::LayerId layer;
  Window window;
  bool quantized = false;
  std::optional<device::DepthwiseWindow> depthwise;  // a depthwise layer's window, used instead
};

// Bias, batch norm, residual and activation, in that order. Each may be absent.
struct NormNode {
  std::optional<graph::LayerId> bias;  // the convolution layer that owns the bias
  std::optional<graph::LayerId> batch_norm;
  std::optional<NodeId> residual;
  Activation activation = Activation::kLinear;
};

struct QuantizeNode {
  graph::LayerId layer;
};

struct ConcatNode {
  std::vector<NodeId> parts;  // the nodes to concatenate; the first is also Node::input
};

struct GateNode {
  NodeId factors;
};

struct DropNode {
  graph::LayerId layer;
  float rate;
};

struct Node {
  std::variant<ImageNode, ConvNode, NormNode, graph::Pool, graph::Pad, ConcatNode,
               graph::GlobalPool, GateNode, DropNode, QuantizeNode, graph::Upsample>
      kind;
  NodeId input = 0;
  graph::FeatureShape shape;
  bool in_head = false;      // a node in a head outputs fp32 at any precision
  bool holds_image = false;  // the output is the input image, perhaps padded or quantised

  // Returns `input` and the node's other inputs, if any.
  std::vector<NodeId> inputs() const;
};

// A graph of fused nodes. Every node comes after its inputs, and the first is the image.
struct FusedGraph {
  std::vector<Node> nodes;
  NodeId coverage = 0;
  NodeId boxes = 0;
  std::vector<NodeId> watched;

  // Returns the node that reads `id`'s output, if it is read exactly once and not by the host.
  std::optional<NodeId> only_reader_of(NodeId id) const;
};

// Fuses a graph's layers, keeping each `watched` layer's output as a node's output for the host to
// read. Throws InputError unless the heads are 1x1 convolutions that end the network.
FusedGraph fuse(const graph::Graph& graph, std::span<const graph::LayerId> watched = {});

}  // namespace dnv2::runtime
