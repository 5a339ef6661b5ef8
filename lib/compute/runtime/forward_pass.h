// Adds the forward pass to a program: from stored images to the outputs of the two heads.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compute/device/batch_layout.h"
#include "compute/runtime/network.h"
#include "compute/runtime/program.h"

namespace dnv2::runtime {

using device::BatchShape;
using device::Images;

// Where training writes the next moving statistics and quantisation ranges, for Update to commit.
struct Staging {
  float* statistics = nullptr;  // same layout as Network::statistics()
  const device::StepState* state = nullptr;
  bool omits_sigmoid = false;  // output the coverage as logits, for a loss that needs them
};

// The heads' outputs for one batch, in the backend's host memory.
struct HeadCopies {
  device::Buffer coverage;
  device::Buffer boxes;
};

class ForwardPass {
 public:
  // Pass `staging` to train. Quantisation ranges and unfrozen batch norms then use batch data.
  ForwardPass(const Network& network, const BatchShape& batch, std::optional<Staging> staging,
              Program& program);
  ForwardPass(const ForwardPass&) = delete;
  ForwardPass& operator=(const ForwardPass&) = delete;

  // Queues the copy of the images for the program's next run.
  void upload(const Images& images);
  // Switches the next run to another batch whose pixels are already uploaded, by sending its warps.
  void select(const Images& images);
  int images() const { return static_cast<int>(warps_.size()); }

  // Returns how many operations at the start of the program read only weights and statistics. In
  // inference, their results stay valid from one run to the next.
  int weight_operations() const { return weight_operations_; }

  HeadCopies allocate_head_copies() const;
  // Queues the copies of the latest run's outputs. They can be read after a later fence.
  void download_heads(const HeadCopies& copies) const;
  std::vector<device::Predictions> predictions_in(const HeadCopies& copies) const;

  // The read_ functions wait for the queue, and return results of the latest run.
  std::vector<device::Predictions> read_predictions() const;
  // Returns the network's input, as [row][column][channel] for each image.
  std::vector<std::vector<float>> read_inputs() const;
  std::vector<float> read_watched(std::size_t index) const;

  // The backward pass uses the remaining public functions.
  TensorId output_of(NodeId id) const { return outputs_[id]; }
  device::Statistics statistics_of(NodeId id) const;
  Activation activation_of(NodeId id) const;
  // Returns whether the node is a shortcut's batch norm that has no output tensor, because the node
  // that adds the shortcut applies it on the fly.
  bool is_applied_by_reader(NodeId id) const;
  // The next four functions call Program::use(), so call them only inside an OperationBuilder.
  device::Normalized normalized_by(NodeId id) const;
  std::uint8_t* choices_of(NodeId id) const;
  device::Tensor kernel_of(NodeId id) const;
  device::DropImages drop_of(NodeId id, TensorId input, TensorId output) const;

 private:
  void derive_from_weights(NodeId id);
  void add(NodeId id, const ImageNode& node);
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
  int channels_of(NodeId id) const;
  const device::Tensor& coverage() const;
  const device::Tensor& boxes() const;
  float* staged(graph::LayerId layer, graph::WeightRole role) const;
  bool gives_logits() const { return staging_ && staging_->omits_sigmoid; }
  // Returns whether the node is a convolution that runs as part of the NormNode after it.
  bool is_folded(NodeId id) const;
  // Returns node `id`'s convolution, writing to node `result`'s output. Call it inside a builder.
  device::ConvForward conv_of(NodeId id, NodeId result) const;
  device::Tensor use_input(NodeId id) const;
  device::NormStatistics norm_statistics_of(NodeId id) const;
  float* coefficients_of(NodeId id) const;
  // Returns a node's output as [image][row][column][channel], without the padding channels.
  std::vector<float> read_output(NodeId id) const;

  const Network& network_;
  const std::vector<Node>& nodes_;
  Program& program_;
  std::optional<Staging> staging_;
  FedArray<std::uint8_t> pixels_;
  DeviceArray<device::ImageWarp> warps_;
  DeviceArray<device::Mosaic> mosaics_;
  int weight_operations_ = 0;
  // The vectors of each node's tensors are indexed by NodeId.
  std::vector<TensorId> outputs_;
  std::vector<std::optional<TensorId>> saved_;    // a NormNode's coefficients, or quantised weights
  std::vector<std::optional<TensorId>> choices_;  // max-pool indices, or ReLU slope bits
};

}  // namespace dnv2::runtime
