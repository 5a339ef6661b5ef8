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
  std::optional<device::DepthwiseWindow> depthwise;  // in place of `window`
};

// Bias, batch norm, residual and activation, in that order. Each may be absent.
struct NormNode {
  std::optional<graph::LayerId> bias;  // the convolution that owns it
  std::optional<graph::LayerId> batch_norm;
  std::optional<NodeId> residual;
  Activation activation = Activation::kLinear;
};

struct QuantizeNode {
  graph::LayerId layer;
};

struct ConcatNode {
  std::vector<NodeId> parts;  // the node's input is the first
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
               graph::GlobalPool, GateNode, DropNode, QuantizeNode>
      kind;
  NodeId input = 0;
  graph::FeatureShape shape;
  bool in_head = false;      // its output is fp32 at any precision
  bool holds_image = false;  // perhaps padded or rounded; it has the backend's channels for images

  // `input`, and any others.
  std::vector<NodeId> inputs() const;
};

// Nodes come after their inputs, and the first is the image.
struct FusedGraph {
  std::vector<Node> nodes;
  NodeId coverage = 0;
  NodeId boxes = 0;
  std::vector<NodeId> watched;

  // The node that reads this one's output, if that is read just once and not by the host.
  std::optional<NodeId> only_reader_of(NodeId id) const;
};

// Throws InputError unless the heads are 1x1 convolutions that end the network. The output of each
// `watched` layer stays the output of a node, for the host to read.
FusedGraph fuse(const graph::Graph& graph, std::span<const graph::LayerId> watched = {});

}  // namespace dnv2::runtime
