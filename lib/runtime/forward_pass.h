// Adds to a program the operations that take stored images to the two heads' outputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "detect/predictions.h"
#include "runtime/network.h"
#include "runtime/program.h"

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

  // The results of the latest run. They wait for the queue.
  std::vector<detect::Predictions> read_predictions() const;
  // The network's input, [row][column][channel] for each image.
  std::vector<std::vector<float>> read_inputs() const;
  std::vector<float> read_watched(std::size_t index) const;

  // For the backward pass.
  TensorId output_of(NodeId id) const { return outputs_[id]; }
  // These call Program::use(), so they belong inside a recipe.
  device::Norm norm_of(NodeId id) const;
  std::uint8_t* winners_of(NodeId id) const;
  device::Tensor kernel_of(NodeId id) const;
  device::DropImages drop_of(NodeId id, TensorId input, TensorId output) const;

 private:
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
  float* staged(graph::LayerId layer, graph::WeightRole role) const;
  bool gives_logits() const { return staging_ && staging_->omits_sigmoid; }
  // Whether the node is a convolution that runs as part of the norm after it.
  bool is_folded(NodeId id) const;
  // For recipes: the convolution of node `id`, writing the output of node `result`.
  device::ConvForward conv_of(NodeId id, NodeId result) const;
  device::Tensor use_input(NodeId id) const;
  // A node's output as [image][row][column][channel], without the padding channels.
  std::vector<float> read_output(NodeId id) const;

  const Network& network_;
  const std::vector<Node>& nodes_;
  Program& program_;
  std::optional<Staging> staging_;
  FedArray<std::uint8_t> pixels_;
  DeviceArray<device::ImageWarp> warps_;
  // By node: its output, and what else its gradient needs.
  std::vector<TensorId> outputs_;
  std::vector<std::optional<TensorId>> saved_;
};

}  // namespace dnv2::runtime
