// Adds to a program the operations that take stored images to the two heads' outputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compute/device/batch_layout.h"
#include "compute/runtime/network.h"
#include "compute/runtime/program.h"

namespace dnv2::runtime {

struct BatchShape {
  int images = 1;
  std::size_t max_pixel_bytes = 0;  // of all the passes of a step
};

// Host memory, best from Backend::allocate_host(). There is a warp for every image of the batch.
struct Images {
  std::span<const std::uint8_t> pixels;
  std::span<const device::ImageWarp> warps;
};

// Where training leaves the next moving statistics and ranges, for the update to commit.
struct Staging {
  float* statistics = nullptr;  // laid out like the network's
  const device::StepState* state = nullptr;
  bool omits_sigmoid = false;  // of the coverage, for a loss that takes logits
};

// The heads' outputs for one batch, in the backend's host memory.
struct HeadCopies {
  device::Buffer coverage;
  device::Buffer boxes;
};

class ForwardPass {
 public:
  // With `staging`, for training, ranges and the batch norms that are not frozen follow the batch.
  ForwardPass(const Network& network, const BatchShape& batch, std::optional<Staging> staging,
              Program& program);
  ForwardPass(const ForwardPass&) = delete;
  ForwardPass& operator=(const ForwardPass&) = delete;

  // Queues the copy of the images for the program's next run.
  void upload(const Images& images);
  // For several runs on one upload: the next takes other images from the same pixels.
  void select(std::span<const device::ImageWarp> warps);
  int images() const { return static_cast<int>(warps_.size()); }

  // The program starts with this many operations that read only weights and statistics. Without
  // staging, their results hold from one run to the next.
  int weight_operations() const { return weight_operations_; }

  HeadCopies allocate_head_copies() const;
  // Queues the copies of the latest run's outputs. They can be read after a later fence.
  void download_heads(const HeadCopies& copies) const;
  std::vector<device::Predictions> predictions_in(const HeadCopies& copies) const;

  // The results of the latest run. They wait for the queue.
  std::vector<device::Predictions> read_predictions() const;
  // The network's input, [row][column][channel] for each image.
  std::vector<std::vector<float>> read_inputs() const;
  std::vector<float> read_watched(std::size_t index) const;

  // For the backward pass.
  TensorId output_of(NodeId id) const { return outputs_[id]; }
  device::Statistics statistics_of(NodeId id) const;
  Activation activation_of(NodeId id) const;
  // Whether the node is a shortcut's norm that has no output of its own, since the norm that adds
  // it as a residual applies it on the way.
  bool is_applied_by_reader(NodeId id) const;
  // These call Program::use(), so they belong inside a builder.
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
  // Whether the node is a convolution that runs as part of the norm after it.
  bool is_folded(NodeId id) const;
  // For builders: the convolution of node `id`, writing the output of node `result`.
  device::ConvForward conv_of(NodeId id, NodeId result) const;
  device::Tensor use_input(NodeId id) const;
  device::NormStatistics norm_statistics_of(NodeId id) const;
  float* coefficients_of(NodeId id) const;
  // A node's output as [image][row][column][channel], without the padding channels.
  std::vector<float> read_output(NodeId id) const;

  const Network& network_;
  const std::vector<Node>& nodes_;
  Program& program_;
  std::optional<Staging> staging_;
  FedArray<std::uint8_t> pixels_;
  DeviceArray<device::ImageWarp> warps_;
  int weight_operations_ = 0;
  // By node.
  std::vector<TensorId> outputs_;
  std::vector<std::optional<TensorId>> saved_;    // a norm's coefficients, or a quantised kernel
  std::vector<std::optional<TensorId>> choices_;  // a max pool's winners, or a norm's slope bits
};

}  // namespace dnv2::runtime
