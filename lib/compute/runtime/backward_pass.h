// Adds the backward pass to a program: from the heads' gradients to the weights' gradients.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compute/runtime/buckets.h"
#include "compute/runtime/forward_pass.h"
#include "compute/runtime/narrow_gradients.h"

namespace dnv2::runtime {

struct HeadGradients {
  TensorId coverage;
  TensorId boxes;
};

// Builds the backward pass. It skips frozen weights and everything before the first trainable
// layer.
class BackwardPass {
 public:
  // `gradients` has the layout of the network's weights. 16-bit weight gradients go to `narrow`
  // instead, and the caller must convert them into `gradients` afterwards.
  BackwardPass(const Network& network, const ForwardPass& forward, const HeadGradients& heads,
               float* gradients, const NarrowGradients& narrow, Program& program);
  BackwardPass(const BackwardPass&) = delete;
  BackwardPass& operator=(const BackwardPass&) = delete;

  // Returns the ranges of `gradients` that the pass writes, and when each is ready.
  const std::vector<GradientRange>& written() const { return written_; }

 private:
  using NormBuilder = std::function<device::NormGradients()>;

  void add(NodeId /*id*/, const ImageNode& /*node*/) {}
  void add(NodeId id, const ConvNode& node);
  void add(NodeId id, const NormNode& node);
  void add(NodeId id, const graph::Pool& node);
  void add(NodeId id, const graph::Pad& node);
  void add(NodeId id, const graph::Upsample& node);
  void add(NodeId id, const ConcatNode& node);
  void add(NodeId id, const graph::GlobalPool& node);
  void add(NodeId id, const GateNode& node);
  void add(NodeId id, const DropNode& node);
  void add(NodeId id, const QuantizeNode& node);

  // Returns a builder of a NormNode's gradients. The next operation added must write them.
  NormBuilder norm_gradients_of(NodeId id);
  bool is_trainable(std::optional<graph::LayerId> layer) const;
  bool depends_on_trainable_weights(const Node& node) const;
  // Returns where the next operation must write a gradient, or null for an absent or frozen layer.
  float* gradient_of(std::optional<graph::LayerId> layer, graph::WeightRole role);
  // Declares a tensor for one consumer's part of a node's gradient, unless the node needs none.
  std::optional<TensorId> new_partial_gradient(std::optional<NodeId> id);
  // Adds a node's partial gradients together until at most `most` are left, and returns those.
  const std::vector<TensorId>& sum_partial_gradients(NodeId id, int most);
  TensorId converted(TensorId tensor, device::DataType type);

  const Network& network_;
  const std::vector<Node>& nodes_;
  const ForwardPass& forward_;
  float* gradients_;
  const NarrowGradients& narrow_;
  Program& program_;
  // needs_gradient_ and partial_gradients_ are indexed by NodeId.
  std::vector<bool> needs_gradient_;
  std::vector<std::vector<TensorId>> partial_gradients_;
  std::vector<GradientRange> written_;
};

}  // namespace dnv2::runtime
