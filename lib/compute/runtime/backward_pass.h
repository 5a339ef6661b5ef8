// Adds to a program the operations that take the heads' gradients to the weights'.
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

// It computes no gradient that nothing needs: none for frozen weights, and none below the first
// layer that learns.
class BackwardPass {
 public:
  // `gradients` is laid out like the network's weights. Those that `narrow` takes instead must
  // still be widened into it.
  BackwardPass(const Network& network, const ForwardPass& forward, const HeadGradients& heads,
               float* gradients, const NarrowGradients& narrow, Program& program);
  BackwardPass(const BackwardPass&) = delete;
  BackwardPass& operator=(const BackwardPass&) = delete;

  // Where in `gradients` it writes, and by when.
  const std::vector<GradientRange>& written() const { return written_; }

 private:
  using NormBuilder = std::function<device::NormGradients()>;

  void add(NodeId /*id*/, const ImageNode& /*node*/) {}
  void add(NodeId id, const ConvNode& node);
  void add(NodeId id, const NormNode& node);
  void add(NodeId id, const graph::Pool& node);
  void add(NodeId id, const graph::Pad& node);
  void add(NodeId id, const ConcatNode& node);
  void add(NodeId id, const graph::GlobalPool& node);
  void add(NodeId id, const GateNode& node);
  void add(NodeId id, const DropNode& node);
  void add(NodeId id, const QuantizeNode& node);

  // For the next operation to write.
  NormBuilder norm_gradients_of(NodeId id);
  bool is_trainable(std::optional<graph::LayerId> layer) const;
  bool depends_on_trainable_weights(const Node& node) const;
  // For the next operation to write. Null if the layer is absent or frozen.
  float* gradient_of(std::optional<graph::LayerId> layer, graph::WeightRole role);
  // A tensor for one reader's partial of a node's gradient, unless the node needs none.
  std::optional<TensorId> new_partial_gradient(std::optional<NodeId> id);
  // Adds a node's partials together until at most `most` are left.
  const std::vector<TensorId>& sum_partial_gradients(NodeId id, int most);
  TensorId converted(TensorId tensor, device::DataType type);

  const Network& network_;
  const std::vector<Node>& nodes_;
  const ForwardPass& forward_;
  float* gradients_;
  const NarrowGradients& narrow_;
  Program& program_;
  // By node.
  std::vector<bool> needs_gradient_;
  std::vector<std::vector<TensorId>> partial_gradients_;
  std::vector<GradientRange> written_;
};

}  // namespace dnv2::runtime
