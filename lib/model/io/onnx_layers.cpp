// Implements read_layers() of onnx_reader.h, which turns ONNX nodes back into Keras layers.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/graph/fold.h"
#include "model/io/format.h"
#include "model/io/onnx_node.h"
#include "model/io/onnx_parameters.h"
#include "model/io/onnx_reader.h"
#include "model/io/onnx_terms.h"

namespace dnv2::model_io {
namespace {

// The input size assumed for an ONNX file with dynamic height and width. It is that of NVIDIA's
// models, though any size would run.
constexpr Size kDefaultInputSize{960, 544};

std::array<std::string, 2> find_head_tensors(const onnx::Graph& source) {
  std::vector<std::string> outputs;
  for (const onnx::Port& output : source.output()) outputs.push_back(output.name());
  std::vector<std::string> heads = outputs;
  if (heads.size() > 2) {
    std::erase_if(heads, [](const auto& name) { return !name.starts_with("output_"); });
  }
  if (heads.size() != 2) {
    throw InputError(
        "an ONNX model, but not a DetectNet_v2 detector: its outputs are [{}], where {} and {} "
        "were expected",
        fmt::join(outputs, ", "), kOnnxCoverage, kOnnxBoxes);
  }
  return {heads[0], heads[1]};
}

graph::FeatureShape image_shape(const onnx::Port& input) {
  const auto& dims = input.type().tensor_type().shape().dim();
  const auto extent = [&](int axis, int if_dynamic) {
    const std::int64_t fixed = dims[axis].fixed();
    if (fixed > kMaxExtent) {
      throw InputError("its input has a side of {}, past the limit of {}", fixed, kMaxExtent);
    }
    return fixed > 0 ? static_cast<int>(fixed) : if_dynamic;
  };
  if (dims.size() != 4 || (extent(1, 0) != 1 && extent(1, 0) != 3)) {
    throw InputError(
        "an ONNX model, but not a DetectNet_v2 detector: its input {} is not [batch, 3 or 1, "
        "height, width]",
        input.name());
  }
  return {extent(1, 0), {extent(3, kDefaultInputSize.width), extent(2, kDefaultInputSize.height)}};
}

// Returns a node's constant operand, broadcast to one value for each channel.
std::vector<float> per_channel(const OnnxNode& node, int index, int channels) {
  StoredTensor tensor = node.constant(index);
  if (tensor.values.size() == 1) return std::vector(channels, tensor.values[0]);
  if (tensor.shape != std::vector{channels, 1, 1} &&
      tensor.shape != std::vector{1, channels, 1, 1}) {
    node.refuse("has a constant of shape {}, and only one value for each channel is supported",
                tensor.shape);
  }
  return std::move(tensor.values);
}

class LayerReader {
 public:
  LayerReader(const onnx::Graph& source, graph::WeightAllowance allowance)
      : source_(source),
        allowance_(allowance),
        constants_(source, allowance),
        graph_(plain_name(source.name())) {}

  OnnxContents run() && {
    const std::array<std::string, 2> heads = find_head_tensors(source_);
    const std::vector<const onnx::Node*> nodes = nodes_leading_to(heads);
    read_input();
    for (const onnx::Node* node : nodes) {
      const OnnxNode checked(*node, constants_);
      if (rounds_kernel(checked)) {
        kernels_[node->output(0)] = apply_int8_node(checked, kernel_of(checked, 0));
      } else {
        define(node->output(0), read_node(checked));
      }
    }
    name_heads(heads);
    check_heads(graph_);
    return {{.graph = std::move(graph_)}, std::move(approximation_)};
  }

 private:
  // What an ONNX tensor holds: a layer's output, plus any padding from Pad nodes not yet applied.
  struct Value {
    graph::LayerId layer = 0;
    graph::Pad zeros;
    bool is_shared = false;  // several nodes read the tensor, so none may fold into its layer
  };

  // Returns the nodes that the heads depend on, in file order, and counts each tensor's readers.
  std::vector<const onnx::Node*> nodes_leading_to(const std::array<std::string, 2>& heads) {
    for (const std::string& head : heads) ++readers_[head];
    std::vector<const onnx::Node*> nodes;
    for (const onnx::Node& node : source_.node() | std::views::reverse) {
      if (node.output().empty() || !readers_.contains(node.output(0))) continue;
      if (constants_.contains(node.output(0))) continue;
      for (const std::string& input : node.input()) ++readers_[input];
      nodes.push_back(&node);
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

  void read_input() {
    for (const onnx::Port& input : source_.input()) {
      if (constants_.contains(input.name()) || !readers_.contains(input.name())) continue;
      const char* name = graph_.size() == 0 ? "input_1" : "input_2";
      define(input.name(),
             {add_within_limits(graph_, name, graph::Input{image_shape(input)}, {}, allowance_)});
    }
  }

  void define(const std::string& tensor, Value value) {
    value.is_shared |= readers_[tensor] > 1;
    values_[tensor] = value;
  }

  Value read_node(const OnnxNode& node) {
    const std::string operation = node.operation();
    if (operation == "Conv") return read_conv(node);
    if (operation == "BatchNormalization") return read_batch_norm(node);
    if (operation == "Mul") return read_mul(node);
    if (operation == "Add") return read_add(node);
    if (operation == "Relu") return read_activation(node, Activation::kRelu);
    if (operation == "Sigmoid") return read_activation(node, Activation::kSigmoid);
    if (operation == "Clip") return read_clip(node);
    if (operation == "LeakyRelu") return read_leaky_relu(node);
    if (operation == "Concat") return read_concat(node);
    if (operation == "GlobalAveragePool") return read_global_pool(node);
    if (operation == "QuantizeLinear") return read_quantize(node);
    if (operation == "DequantizeLinear") return read_dequantize(node);
    if (operation == "MaxPool") return read_pool(node, PoolKind::kMax);
    if (operation == "AveragePool") return read_pool(node, PoolKind::kAverage);
    if (operation == "Pad") return read_pad(node);
    if (operation == "Resize") return read_resize(node);
    if (operation == "Slice") return read_slice(node);
    if (operation == "Identity" || casts_to_float(node)) return value_of(node.input(0));
    node.refuse("is not supported; an ONNX model must be a DetectNet_v2 detector");
  }

  bool rounds_kernel(const OnnxNode& node) const {
    return (node.operation() == "QuantizeLinear" || node.operation() == "DequantizeLinear") &&
           (node.is_constant(0) || kernels_.contains(node.input(0)));
  }

  StoredTensor kernel_of(const OnnxNode& node, int index) {
    const auto rounded = kernels_.find(node.input(index));
    if (rounded == kernels_.end()) return node.constant(index);
    constants_.count_pass(rounded->second.values.size() + rounded->second.shape.size(),
                          rounded->first);
    return rounded->second;
  }

  Value read_conv(const OnnxNode& node) {
    const Value from = value_of(node.input(0));
    const int channels = graph_[from.layer].shape.channels;
    const StoredTensor kernel = kernel_of(node, 1);
    const std::int64_t groups = node.integer("group", 1);
    const bool is_depthwise = groups != 1;
    if (is_depthwise && groups != channels) {
      node.refuse("has {} groups, and only 1, or one a channel, is supported", groups);
    }
    if (kernel.shape.size() != 4 || kernel.shape[1] * groups != channels ||
        (is_depthwise && kernel.shape[0] != channels)) {
      node.refuse("has a kernel of shape {} for an input of {} channels", kernel.shape, channels);
    }
    const Window bare = read_conv_window(node, kernel);
    const bool has_same = !is_depthwise || has_same_depthwise_padding(bare);
    const auto [input, window] =
        place_padding(node, from, bare, has_same ? same_conv_padding(bare.size) : 0);
    const graph::Conv conv{.filters = kernel.shape[0],
                           .window = window,
                           .has_bias = node.has_input(2),
                           .depthwise = is_depthwise};
    const graph::LayerId id = add(node, conv, {input});
    graph::Weight& ours = graph_[id].weights[0];
    for_each_tap(ours.shape, [&](std::size_t in_graph, std::size_t in_onnx) {
      ours.values[in_graph] = kernel.values[in_onnx];
    });
    if (conv.has_bias) graph_[id].weights[1].values = node.values(2, conv.filters);
    return {id};
  }

  Value read_batch_norm(const OnnxNode& node) {
    const graph::BatchNorm norm{.epsilon = node.number("epsilon", 1e-5F)};
    const graph::LayerId id = add(node, norm, {operand(node, 0).layer});
    graph::Layer& layer = graph_[id];
    int index = 1;
    for (graph::Weight& weight : layer.weights) {
      weight.values = node.values(index++, layer.shape.channels);
    }
    if (!(norm.epsilon > 0) || std::ranges::min(layer.weights.back().values) < 0) {
      node.refuse("has a negative variance, or an epsilon that is not positive");
    }
    return {id};
  }

  // Reads a Mul. One by a constant starts a batch norm, which TAO exports as a Mul and an Add.
  Value read_mul(const OnnxNode& node) {
    if (!node.is_constant(0) && !node.is_constant(1)) return read_product(node);
    const int constant = node.is_constant(0) ? 0 : 1;
    const graph::LayerId id = add_identity_norm(node, operand(node, 1 - constant).layer);
    graph_[id].weights[0].values = per_channel(node, constant, graph_[id].shape.channels);
    return {id};
  }

  // Reads a Mul of two computed tensors, which is a swish or a squeeze-and-excitation gate.
  Value read_product(const OnnxNode& node) {
    Value input = operand(node, 0);
    Value factor = operand(node, 1);
    if (is_sigmoid(input.layer)) std::swap(input, factor);
    graph::Layer& sigmoid = graph_[factor.layer];
    if (is_sigmoid(factor.layer) && sigmoid.is<graph::Activate>() && !factor.is_shared &&
        sigmoid.inputs[0] == input.layer) {
      sigmoid.kind = graph::Activate{Activation::kSwish};
      return {factor.layer};
    }
    return {add(node, graph::Gate{}, {input.layer, factor.layer})};
  }

  Value read_add(const OnnxNode& node) {
    if (!node.is_constant(0) && !node.is_constant(1)) {
      return {add(node, graph::Add{}, {operand(node, 0).layer, operand(node, 1).layer})};
    }
    const int constant = node.is_constant(0) ? 0 : 1;
    const Value from = operand(node, 1 - constant);
    const int channels = graph_[from.layer].shape.channels;
    const std::vector<float> shift = per_channel(node, constant, channels);
    constants_.count_pass(channels, node.input(constant));
    if (can_fold_into_conv(from)) {
      constants_.count_pass(graph_[from.layer].weights[0].values.size(), node.input(constant));
      rescale_filters(graph_[from.layer], std::vector(channels, 1.0), {shift.begin(), shift.end()});
      return {from.layer};
    }
    const bool can_fold_into_norm = !from.is_shared && graph_[from.layer].is<graph::BatchNorm>();
    const graph::LayerId id = can_fold_into_norm ? from.layer : add_identity_norm(node, from.layer);
    std::vector<float>& beta = graph_[id].weights[1].values;
    std::ranges::transform(beta, shift, beta.begin(), std::plus());
    return {id};
  }

  Value read_activation(const OnnxNode& node, Activation activation) {
    const Value from = operand(node, 0);
    const bool is_part_of_conv =
        activation == Activation::kSigmoid || node.layer_name() == graph_[from.layer].name;
    if (!can_fold_into_conv(from) || !is_part_of_conv) {
      return {add(node, graph::Activate{activation}, {from.layer})};
    }
    std::get<graph::Conv>(graph_[from.layer].kind).activation = activation;
    return {from.layer};
  }

  Value read_leaky_relu(const OnnxNode& node) {
    if (node.number("alpha", 0) != kLeak) approximate(node, "has another slope than 0.1");
    return {add(node, graph::Activate{Activation::kLeakyRelu}, {operand(node, 0).layer})};
  }

  Value read_concat(const OnnxNode& node) {
    if (node.integer("axis", 0) != 1) {
      node.refuse("does not join channels, which is all that is supported");
    }
    std::vector<graph::LayerId> parts;
    for (int index = 0; node.has_input(index); ++index) parts.push_back(operand(node, index).layer);
    return {add(node, graph::Concat{}, parts)};
  }

  Value read_global_pool(const OnnxNode& node) {
    const graph::LayerId mean = add(node, graph::GlobalPool{}, {operand(node, 0).layer});
    return {add(node, graph::Reshape{}, {mean}, "_reshape")};
  }

  // Reads a Clip as ReLU6. Before opset 11, its bounds were attributes, not inputs.
  Value read_clip(const OnnxNode& node) {
    const float low = node.has_input(1) ? node.values(1, 1)[0] : node.number("min", -1);
    const float high = node.has_input(2) ? node.values(2, 1)[0] : node.number("max", -1);
    if (low != 0 || high != kRelu6Ceiling) approximate(node, "has other bounds than 0 and 6");
    return {add(node, graph::Activate{Activation::kRelu6}, {operand(node, 0).layer})};
  }

  static float range_of(const OnnxNode& node) {
    const std::vector<float> steps = read_int8_steps(node);
    if (steps.size() != 1) node.refuse("has a scale for each channel, which is not supported");
    return steps[0] * kInt8Steps;
  }

  Value read_quantize(const OnnxNode& node) {
    const graph::LayerId id = add(node, graph::Quantize{}, {operand(node, 0).layer});
    graph_[id].weights[0].values = {range_of(node)};
    return {id};
  }

  // Checks a DequantizeLinear. It adds no layer, since one Quantize layer stands for both nodes.
  Value read_dequantize(const OnnxNode& node) {
    const Value from = operand(node, 0);
    const graph::Weight* range = graph_[from.layer].find(graph::WeightRole::kRange);
    if (range == nullptr || range->values[0] != range_of(node)) {
      node.refuse("does not follow a QuantizeLinear with the same scale");
    }
    return from;
  }

  Value read_pool(const OnnxNode& node, PoolKind kind) {
    const Value from = value_of(node.input(0));
    const Window bare = read_pool_window(node);
    // Our pooling counts padding as zeros, whereas ONNX's by default ignores its own padding.
    const bool counts_zeros = kind == PoolKind::kMax ? is_never_negative(graph_, from.layer)
                                                     : node.integer("count_include_pad", 0) == 1;
    if (!counts_zeros && read_own_zeros(node, bare, padded_size(from)) != graph::Pad{}) {
      approximate(node, "leaves its padding out of the result");
    }
    if (node.integer("ceil_mode", 0) != 0) approximate(node, "rounds its output size up");
    const auto [input, window] = place_padding(node, from, bare, same_pool_padding(bare.size));
    return {add(node, graph::Pool{kind, window}, {input})};
  }

  Value read_pad(const OnnxNode& node) {
    const graph::Pad zeros = read_pad_node(node);
    Value value = value_of(node.input(0));
    value.zeros = combined(value.zeros, zeros);
    return value;
  }

  // Adds a Crop even if the file has no Slice, so that the graph fits other input sizes too.
  Value read_resize(const OnnxNode& node) {
    require_doubling(node);
    const graph::LayerId doubled = add(node, graph::Upsample{}, {operand(node, 0).layer});
    return {add(node, graph::Crop{}, {doubled}, "_crop")};
  }

  Value read_slice(const OnnxNode& node) {
    const Value from = operand(node, 0);
    const graph::Layer& crop = graph_[from.layer];
    if (!crop.is<graph::Crop>() || !keeps_top_left(node, crop.shape.size)) {
      node.refuse("does not just trim a Resize to the image, which is all that is supported");
    }
    return from;
  }

  // Returns the input layer and the window of a convolution or pooling node. Padding of `same` on
  // every side goes into the window, as Keras can express it; other padding becomes a Pad layer.
  std::pair<graph::LayerId, Window> place_padding(const OnnxNode& node, Value from, Window window,
                                                  int same) {
    from.zeros = combined(from.zeros, read_own_zeros(node, window, padded_size(from)));
    if (from.zeros != graph::Pad::all_round(same)) {
      return {with_pad_layer(node, from).layer, window};
    }
    window.padding = same;
    return {from.layer, window};
  }

  Value with_pad_layer(const OnnxNode& reader, const Value& value) {
    if (value.zeros == graph::Pad{}) return value;
    return {add(reader, value.zeros, {value.layer}, "_pad")};
  }

  graph::LayerId head_at(const std::string& tensor) const {
    const Value value = value_of(tensor);
    if (value.zeros != graph::Pad{}) {
      throw InputError("its output {} is padded after the head; remove that Pad node", tensor);
    }
    return value.layer;
  }

  void name_heads(const std::array<std::string, 2>& tensors) {
    std::array heads = {head_at(tensors[0]), head_at(tensors[1])};
    std::ranges::sort(heads, {}, [&](graph::LayerId id) { return graph_[id].shape.channels; });
    if (heads[0] == heads[1]) throw InputError("its two outputs are the same tensor");
    graph_.rename(heads[0], graph::kCoverageHead);
    graph_.rename(heads[1], graph::kBoxHead);
  }

  graph::LayerId add(const OnnxNode& node, const graph::LayerKind& kind,
                     const std::vector<graph::LayerId>& inputs, const char* suffix = "") {
    std::string name = node.layer_name() + suffix;
    while (name.size() <= graph::kMaxNameBytes && graph_.find(name))
      name += fmt::format("_{}", graph_.size());
    return add_within_limits(graph_, name, kind, inputs, allowance_);
  }

  // Adds a frozen batch norm that passes its input on unchanged.
  graph::LayerId add_identity_norm(const OnnxNode& node, graph::LayerId from) {
    const graph::BatchNorm norm{.frozen = true};
    const graph::LayerId id = add(node, norm, {from});
    std::ranges::fill(graph_[id].weights.back().values, 1 - norm.epsilon);
    return id;
  }

  void approximate(const OnnxNode& node, std::string_view reason) {
    if (approximation_) return;
    approximation_ = fmt::format("{} {}, which is not supported", node.description(), reason);
  }

  Value value_of(const std::string& tensor) const {
    if (const auto found = values_.find(tensor); found != values_.end()) return found->second;
    throw InputError("tensor {} is used before any node computes it from the image", tensor);
  }

  // Returns a node's input, with any preceding ONNX Pad applied as a Pad layer. Convolutions and
  // pools do not use this, since they may absorb that padding.
  Value operand(const OnnxNode& node, int index) {
    return with_pad_layer(node, value_of(node.input(index)));
  }

  bool is_sigmoid(graph::LayerId id) const {
    const auto* conv = std::get_if<graph::Conv>(&graph_[id].kind);
    return conv ? conv->activation == Activation::kSigmoid
                : graph_[id].kind == graph::LayerKind{graph::Activate{Activation::kSigmoid}};
  }

  Size padded_size(const Value& value) const {
    const auto [top, bottom, left, right] = value.zeros;
    const Size size = graph_[value.layer].shape.size;
    return {left + size.width + right, top + size.height + bottom};
  }

  // Returns whether `value` comes from a convolution that can still absorb a bias or activation.
  bool can_fold_into_conv(const Value& value) const {
    const auto* conv = std::get_if<graph::Conv>(&graph_[value.layer].kind);
    return !value.is_shared && conv != nullptr && conv->activation == Activation::kLinear;
  }

  const onnx::Graph& source_;
  graph::WeightAllowance allowance_;
  OnnxConstants constants_;
  std::map<std::string, int> readers_;
  std::map<std::string, Value> values_;
  std::map<std::string, StoredTensor> kernels_;  // outputs of Q/DQ nodes on kernels, by name
  graph::Graph graph_;
  std::optional<std::string> approximation_;
};

}  // namespace

OnnxContents read_layers(const onnx::Graph& source, graph::WeightAllowance allowance) {
  return LayerReader(source, allowance).run();
}

}  // namespace dnv2::model_io
