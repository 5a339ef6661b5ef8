// A network as plain data: the layers of a Keras model, in order, with their weights.
// It knows nothing of devices, batches or gradients.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/geometry.h"
#include "base/network_terms.h"

namespace dnv2::graph {

// The shape of a layer's output for one image.
struct FeatureShape {
  int channels = 0;
  Size size;
  int stride = 1;  // input pixels between neighbouring positions

  bool operator==(const FeatureShape&) const = default;
};

struct Input {
  FeatureShape shape;

  bool operator==(const Input&) const = default;
};

// A convolution. Weights: kernel [window, window, inputs, filters], then any bias [filters]. A
// depthwise convolution has one filter for each input channel: [window, window, inputs, 1].
struct Conv {
  int filters = 0;
  Window window;
  bool has_bias = true;
  Activation activation = Activation::kLinear;
  bool quantized = false;  // whether the kernel is rounded to INT8 in use; it is stored unrounded
  bool depthwise = false;

  bool operator==(const Conv&) const = default;
};

// A batch normalisation. Weights: gamma, beta, moving_mean, moving_variance, each [channels].
struct BatchNorm {
  float momentum = 0.99F;
  float epsilon = 1e-3F;
  bool frozen = false;  // uses the moving statistics in training; gamma and beta stay trainable

  bool operator==(const BatchNorm&) const = default;
};

struct Activate {
  Activation activation = Activation::kRelu;

  bool operator==(const Activate&) const = default;
};

// The sum of two inputs.
struct Add {
  bool operator==(const Add&) const = default;
};

struct Pool {
  PoolKind kind = PoolKind::kMax;
  Window window;

  bool operator==(const Pool&) const = default;
};

// Puts zeros around its input.
struct Pad {
  int top = 0;
  int bottom = 0;
  int left = 0;
  int right = 0;

  static constexpr Pad all_round(int zeros) { return {zeros, zeros, zeros, zeros}; }
  bool operator==(const Pad&) const = default;
};

// Doubles the width and the height, by repeating each pixel.
struct Upsample {
  bool operator==(const Upsample&) const = default;
};

// Drops the rows and columns that lie wholly beyond the image. Upsampling leaves one where a
// stride of 2 had rounded an odd size up.
struct Crop {
  bool operator==(const Crop&) const = default;
};

// Concatenates its inputs along the channel axis.
struct Concat {
  bool operator==(const Concat&) const = default;
};

// Global average pooling to one pixel. In Keras, the result has no spatial axes until a Reshape.
struct GlobalPool {
  bool operator==(const GlobalPool&) const = default;
};

// Keras's Reshape after a GlobalPool. Here it passes its one-pixel input on unchanged.
struct Reshape {
  bool operator==(const Reshape&) const = default;
};

// Scales each channel of its first input by its second input, which has one value a channel.
struct Gate {
  bool operator==(const Gate&) const = default;
};

// Stochastic depth: in training, zeroes a fraction `rate` of the images and scales up the rest.
struct Drop {
  float rate = 0;

  bool operator==(const Drop&) const = default;
};

// Rounds its input to INT8 and back. Weights: the range, a scalar.
struct Quantize {
  bool operator==(const Quantize&) const = default;
};

using LayerKind = std::variant<Input, Conv, BatchNorm, Activate, Add, Pool, Pad, Concat, GlobalPool,
                               Reshape, Gate, Drop, Quantize, Upsample, Crop>;

enum class WeightRole { kKernel, kBias, kGamma, kBeta, kMovingMean, kMovingVariance, kRange };

struct Weight {
  WeightRole role = WeightRole::kKernel;
  std::vector<int> shape;
  std::vector<float> values;  // the tensor's elements, in row-major order

  // Returns Keras's name for the weight, such as "kernel" or "moving_mean".
  std::string_view name() const;
  // Returns whether the weight is measured from batches instead of trained by the optimiser.
  bool is_statistic() const {
    return role == WeightRole::kMovingMean || role == WeightRole::kMovingVariance ||
           role == WeightRole::kRange;
  }
  bool operator==(const Weight&) const = default;
};

// An index in Graph::layers().
using LayerId = int;

inline constexpr std::string_view kCoverageHead = "output_cov";
inline constexpr std::string_view kBoxHead = "output_bbox";

struct Layer {
  std::string name;
  LayerKind kind;
  std::vector<LayerId> inputs;
  FeatureShape shape;
  bool trainable = true;
  std::vector<Weight> weights;

  // Returns the layer's weight with this role, or null if it has none.
  const Weight* find(WeightRole role) const;
  std::int64_t parameter_count() const;
  template <typename Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
  bool is_head() const { return name == kCoverageHead || name == kBoxHead; }
  bool operator==(const Layer&) const = default;
};

// A list of layers in which each comes after its inputs, and the first is the only Input.
class Graph {
 public:
  explicit Graph(std::string name) : name_(std::move(name)) {}

  // Appends a layer and infers its shape. Kernels start at 0, and the other weights at Keras's
  // defaults. Throws InputError if the name is taken or the inputs do not fit.
  LayerId add(std::string name, const LayerKind& kind, std::vector<LayerId> inputs = {});

  // Appends a layer of another graph, with its weights, to read `inputs`.
  LayerId add_copy(const Layer& layer, std::vector<LayerId> inputs);

  // Renames a layer. If another layer already has that name, the two swap names.
  void rename(LayerId id, std::string_view name);

  const std::string& name() const { return name_; }
  const std::vector<Layer>& layers() const { return layers_; }
  int size() const { return static_cast<int>(layers_.size()); }
  const Layer& operator[](LayerId id) const { return layers_.at(id); }
  // Gives access for changing weights' values and freezing. To change a name, use rename().
  Layer& operator[](LayerId id) { return layers_.at(id); }
  std::optional<LayerId> find(std::string_view name) const;

  const FeatureShape& input_shape() const { return layers_.at(0).shape; }
  // Both return the id of a head, and throw InputError if the graph lacks it.
  LayerId coverage_head() const;
  LayerId box_head() const;
  int class_count() const { return (*this)[coverage_head()].shape.channels; }
  Size grid() const { return (*this)[coverage_head()].shape.size; }
  int stride() const { return (*this)[coverage_head()].shape.stride; }

  bool operator==(const Graph&) const = default;

 private:
  std::string name_;
  std::vector<Layer> layers_;
  std::map<std::string, LayerId, std::less<>> ids_;
};

struct ParameterCount {
  std::int64_t total = 0;  // all weights, including batch norms' moving statistics
  std::int64_t trainable = 0;
};

ParameterCount count_parameters(const Graph& graph);

// Returns, for each layer, the layers that read it. One that reads it twice is listed twice.
std::vector<std::vector<LayerId>> find_readers(const Graph& graph);

// Returns whether a layer's output is the input image, possibly padded or quantised.
bool is_image(const Graph& graph, LayerId id);

// Returns how many columns and rows a Crop layer drops.
inline Size cropped_by(const Graph& graph, const Layer& crop) {
  const Size before = graph[crop.inputs.at(0)].shape.size;
  return {before.width - crop.shape.size.width, before.height - crop.shape.size.height};
}

// The distance in pixels between neighbouring cells when the grid is spread evenly over the input,
// as in training. It equals the stride if the input's sides are multiples of the stride.
struct CellPitch {
  float x = 0;
  float y = 0;
};

CellPitch cell_pitch(const Graph& graph);

// Returns a copy of the graph for another input size. Throws InputError if a layer does not fit.
Graph with_input_size(const Graph& graph, Size size);

// Builds a new graph from `graph`, layer by layer. `copy(result, id, inputs)` appends whatever
// replaces layer `id`, given its inputs' new ids, and returns the id that its readers should use.
Graph rebuild(const Graph& graph, const auto& copy) {
  Graph result(graph.name());
  std::vector<LayerId> new_ids;
  for (LayerId id = 0; id < graph.size(); ++id) {
    std::vector<LayerId> inputs = graph[id].inputs;
    for (LayerId& input : inputs) input = new_ids[input];
    new_ids.push_back(copy(result, id, inputs));
  }
  return result;
}

}  // namespace dnv2::graph
