// Converts a graph to an ONNX file, as docs/deploy.md describes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/pixel_range.h"
#include "model/graph/fold.h"
#include "model/io/model_file.h"

namespace dnv2::model_io {

inline constexpr int kOldestOpset = 12;
inline constexpr int kNewestOpset = 23;
// Q/DQ nodes need this opset, the first that allows a scale for each filter.
inline constexpr int kOldestQdqOpset = 13;
// The most detections that the decoding nodes output for one image.
inline constexpr int kMostDetections = 1000;

// The NMS thresholds of one class. Only cells with a coverage above `score` are candidates.
struct NmsThresholds {
  float score = 0;
  float iou = 0;
};

// Settings for the optional nodes that add the outputs "boxes", "scores" and "classes".
struct OnnxDecoding {
  float scale = 0;  // pixels for each unit of the box head's output
  float offset = 0;
  std::vector<NmsThresholds> classes;
};

// The INT8 scale of each filter, by the name of its convolution.
using KernelScales = std::map<std::string, std::vector<float>, std::less<>>;

struct OnnxOptions {
  int opset = kOldestOpset;
  std::optional<int> batch_size;  // if absent, the batch dimension is dynamic
  bool is_half = false;           // whether the layers compute in FP16; the ports stay float32
  // The affine change made to the box head's outputs since training, stored so reading can undo it.
  graph::BoxRecoding recoding;
  std::optional<OnnxDecoding> decoding;
  // The INT8 scales of the kernels that get Q/DQ nodes. Quantize layers always get such nodes.
  KernelScales kernel_steps;
  // How 16-bit images must be reduced to 8 bits, stated in the metadata for other programs.
  std::optional<PixelRange> pixel_range;
};

// Returns the bytes of an ONNX file of the graph as it is: nothing is folded here. Tensors are
// named as tf2onnx names TAO's. Equal arguments give equal bytes.
std::string encode_onnx(const graph::Graph& graph, const Metadata& metadata,
                        const OnnxOptions& options);

// Returns the tensor name that encode_onnx() gives each layer's output, indexed by layer.
std::vector<std::string> onnx_tensor_names(const graph::Graph& graph);

}  // namespace dnv2::model_io
