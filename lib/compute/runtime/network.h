// A graph on a device: its fused nodes and its weights. A Learner and a Predictor share one.
#pragma once

#include "compute/device/backend.h"
#include "compute/runtime/device_array.h"
#include "compute/runtime/fusion.h"
#include "compute/runtime/weight_layout.h"
#include "model/graph/graph.h"

namespace dnv2::runtime {

class Network {
 public:
  // Activations and the convolutions' kernels have the type `precision`; weights stay fp32.
  // A Predictor can read the outputs of the `watched` layers.
  Network(device::Backend& backend, graph::Graph graph, device::DataType precision,
          std::span<const graph::LayerId> watched = {});

  device::Backend& backend() const { return backend_; }
  device::DataType precision() const { return precision_; }
  const FusedGraph& fused() const { return fused_; }

  // Returns the graph with its initial weights. snapshot() gives the current ones.
  const graph::Graph& graph() const { return graph_; }
  // Waits for the queue, and returns the graph with the device's current weights and statistics.
  graph::Graph snapshot() const;

  const WeightLayout& weight_layout() const { return weight_layout_; }
  const WeightLayout& statistics_layout() const { return statistics_layout_; }
  const DeviceArray<float>& weights() const { return weights_; }
  const DeviceArray<float>& statistics() const { return statistics_; }
  // Overwrites the learnt weights, and their 16-bit copy. Waits for the queue.
  void set_weights(std::span<const float> values);
  // Overwrites the moving statistics and quantisation ranges. Waits for the queue.
  void set_statistics(std::span<const float> values);
  // Returns the 16-bit copy of the weights, or null if the precision is fp32.
  void* narrow_weights() const { return narrow_weights_.data(); }

  // Call note_change() after queueing a change to weights or statistics; it advances revision().
  void note_change() { ++revision_; }
  std::int64_t revision() const { return revision_; }

  // Returns a convolution's kernel, in the network's precision.
  device::Tensor kernel(graph::LayerId id) const;
  // Returns a convolution's kernel in fp32.
  device::Tensor exact_kernel(graph::LayerId id) const;
  // Returns the device address of a bias, gamma, beta, moving statistic or quantisation range.
  const float* vector(graph::LayerId id, graph::WeightRole role) const;

 private:
  device::Backend& backend_;
  graph::Graph graph_;
  device::DataType precision_;
  FusedGraph fused_;
  WeightLayout weight_layout_;
  WeightLayout statistics_layout_;
  DeviceArray<float> weights_;
  DeviceArray<float> statistics_;
  device::Buffer narrow_weights_;
  device::PreparedOperation copy_to_narrow_;
  std::int64_t revision_ = 0;
};

}  // namespace dnv2::runtime
