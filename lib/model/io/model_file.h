// Reads and writes models in TAO's .hdf5 layout, which is that of Keras 2.2.4. The readers also
// accept ONNX, and detect the format from the content. docs/file-formats.md describes both.
//
// Call these from one thread at a time, as HDF5 requires. A file that cannot be used, non-finite
// weights included, raises an InputError that starts with its path.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/best_threshold.h"
#include "base/network_terms.h"
#include "model/graph/graph.h"

namespace dnv2::model_io {

// The size of the images that a model was trained on, before any resizing.
struct TrainingFrames {
  Size size;          // size of the median image
  bool vary = false;  // whether over a tenth of the images differ from `size`; see is_like()

  // Returns whether an image is within 5% of `size` on both sides, as KITTI's frames are.
  bool is_like(Size image) const {
    return std::abs(image.width - size.width) <= size.width / 20 &&
           std::abs(image.height - size.height) <= size.height / 20;
  }
  bool operator==(const TrainingFrames&) const = default;
};

// What a file holds beside the network. TAO's own files have only the regulariser.
struct Metadata {
  Regularizer regularizer;
  std::vector<std::string> class_names;  // class names, in the order of the output channels
  std::string spec_text;
  std::optional<TrainingFrames> frames;
  std::vector<BestThreshold> thresholds;  // one for each class, or none if none was measured

  // Returns the thresholds of the class with this name, in any letter case.
  BestThreshold threshold_of(std::string_view class_name) const;
  bool operator==(const Metadata&) const = default;
};

struct Model {
  graph::Graph graph;
  Metadata metadata;
};

// Whether a model file must have both heads. With kOptional, an HDF5 file may lack either or both.
enum class Heads { kRequired, kOptional };

// Reads a detector with the layers and widths that the file describes, in the file's order.
//
// In a model from ONNX, a batch norm that was folded into its convolution is absent. One stored as
// just a scale and a shift, as in TAO's exports, becomes a frozen batch norm with mean 0 and
// deviation 1: its gamma and beta are right only with those statistics, not with a batch's.
Model read_model(const std::filesystem::path& path, Heads heads = Heads::kRequired);

// Returns the network that an ONNX file's bytes compute, just as a runtime would see it.
graph::Graph decode_onnx_graph(const std::string& bytes);

// Returns the bytes of an .hdf5 model file. Equal arguments give equal bytes.
std::string encode_model(const graph::Graph& graph, const Metadata& metadata);

struct StoredTensor {
  std::vector<int> shape;
  std::vector<float> values;  // the tensor's elements, in row-major order

  bool operator==(const StoredTensor&) const = default;
};

// Each layer's tensors in Keras's order, by layer name. The list is empty for a weightless layer.
using StoredWeights = std::map<std::string, std::vector<StoredTensor>, std::less<>>;

StoredWeights weights_of(const graph::Graph& graph);

// Reads the weights of any Keras file, full model or weights only, whatever layers it has. Also
// reads those of an ONNX detector, even one whose padding or clipping read_model() refuses.
StoredWeights read_weights(const std::filesystem::path& path);

}  // namespace dnv2::model_io
