// From a graph to an ONNX file, as docs/deploy.md describes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/graph/fold.h"
#include "model/io/model_file.h"

namespace dnv2::model_io {

inline constexpr int kOldestOpset = 12;
inline constexpr int kNewestOpset = 23;
inline constexpr int kOldestQdqOpset = 13;    // the first with a scale for each filter
inline constexpr int kMostDetections = 1000;  // in one image, from the decoding nodes

// Non-maximum suppression for one class. It keeps cells with more coverage than `score`.
struct NmsThresholds {
  float score = 0;
  float iou = 0;
};

// Adds the outputs "boxes", "scores" and "classes".
struct OnnxDecoding {
  float scale = 0;  // with `offset`, how the box head measures
  float offset = 0;
  std::vector<NmsThresholds> classes;
};

// The INT8 step of each filter, by the name of its convolution.
using KernelSteps = std::map<std::string, std::vector<float>, std::less<>>;

struct OnnxOptions {
  int opset = kOldestOpset;
  std::optional<int> batch_size;  // any, if absent
  // What was done to the box head since training. It is recorded, so that reading can undo it.
  graph::BoxRecoding recoding;
  std::optional<OnnxDecoding> decoding;
  // These kernels pass through Q/DQ nodes, as do the inputs of Quantize layers.
  KernelSteps kernel_steps;
};

// The bytes of a file with one node for each operation of the graph as it is: nothing is folded
// here. Tensors are named as tf2onnx names TAO's. Equal arguments give equal bytes.
std::string encode_onnx(const graph::Graph& graph, const Metadata& metadata,
                        const OnnxOptions& options);

// What that file calls the output of each layer.
std::vector<std::string> onnx_tensor_names(const graph::Graph& graph);

}  // namespace dnv2::model_io
