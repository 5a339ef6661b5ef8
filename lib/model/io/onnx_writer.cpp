#include "model/io/onnx_writer.h"

#include <nlohmann/json.hpp>

#include <string_view>
#include <variant>

#include "base/error.h"
#include "model/io/format.h"
#include "model/io/onnx_builder.h"
#include "model/io/onnx_decoding.h"
#include "model/io/onnx_half.h"
#include "model/io/onnx_terms.h"

namespace dnv2::model_io {
namespace {

// Returns the oldest ONNX IR version that allows `opset`, so that the most runtimes open the file.
int ir_version_for(int opset) {
  if (opset < kOldestOpset || opset > kNewestOpset) throw Error("opset {} is not supported", opset);
  if (opset <= 14) return 7;
  if (opset <= 18) return 8;
  if (opset <= 20) return 9;
  return opset <= 22 ? 10 : 11;
}

OnnxBuilder::Integers port_shape(const graph::Layer& layer) {
  return {layer.shape.channels, layer.shape.size.height, layer.shape.size.width};
}

OnnxBuilder::Attributes window_attributes(const Window& window) {
  using Integers = OnnxBuilder::Integers;
  return {{"kernel_shape", Integers(2, window.size)},
          {"strides", Integers(2, window.stride)},
          {"pads", Integers(4, window.padding)}};
}

// Adds a layer's ONNX nodes, and returns the name of its output tensor.
struct NodeWriter {
  OnnxBuilder& builder;
  const graph::Graph& graph;
  const graph::Layer& layer;
  const KernelScales& kernel_steps;
  std::vector<std::string> inputs;

  std::string operator()(const graph::Input&) const {
    builder.input(kOnnxInput, port_shape(layer));
    return kOnnxInput;
  }

  std::string operator()(const graph::Conv& conv) const {
    const graph::Weight& ours = layer.weights[0];
    std::vector<float> kernel(ours.values.size());
    for_each_tap(ours.shape, [&](std::size_t in_graph, std::size_t in_onnx) {
      kernel[in_onnx] = ours.values[in_graph];
    });
    const OnnxBuilder::Integers shape = {conv.filters, conv.depthwise ? 1 : ours.shape[2],
                                         ours.shape[0], ours.shape[1]};
    std::vector operands = {inputs[0], builder.floats(tensor("kernel"), shape, kernel)};
    if (const auto steps = kernel_steps.find(layer.name); steps != kernel_steps.end()) {
      operands[1] = round_to_int8(operands[1], {conv.filters}, steps->second);
    }
    if (conv.has_bias) operands.push_back(vector(layer.weights[1]));
    const bool adds_bias = conv.has_bias || layer.name == graph::kBoxHead;
    const char* name = adds_bias ? "BiasAdd" : conv.depthwise ? "depthwise" : "convolution";
    OnnxBuilder::Attributes attributes = window_attributes(conv.window);
    if (conv.depthwise) attributes.emplace_back("group", conv.filters);
    return activate(conv.activation, builder.node(tensor(name), "Conv", operands, attributes));
  }

  std::string operator()(const graph::BatchNorm& norm) const {
    std::vector operands = inputs;
    for (const graph::Weight& weight : layer.weights) operands.push_back(vector(weight));
    return builder.node(tensor("FusedBatchNormV3"), "BatchNormalization", operands,
                        {{"epsilon", norm.epsilon}});
  }

  std::string operator()(const graph::Activate& kind) const {
    return activate(kind.activation, inputs[0]);
  }

  std::string operator()(const graph::Add&) const {
    return builder.node(tensor("add"), "Add", inputs);
  }

  std::string operator()(const graph::Pool& pool) const {
    const bool is_max = pool.kind == PoolKind::kMax;
    Window window = pool.window;
    std::string input = inputs[0];
    // Runtimes differ on whether a pool's own padding counts, so use a Pad node where it matters.
    if (window.padding > 0 && !(is_max && is_never_negative(graph, layer.inputs[0]))) {
      input = (*this)(graph::Pad::all_round(std::exchange(window.padding, 0)));
    }
    return builder.node(tensor(is_max ? "MaxPool" : "AvgPool"), is_max ? "MaxPool" : "AveragePool",
                        {input}, window_attributes(window));
  }

  std::string operator()(const graph::Pad& pad) const {
    const std::string pads =
        builder.list(tensor("paddings"), {0, 0, pad.top, pad.left, 0, 0, pad.bottom, pad.right});
    return builder.node(tensor("Pad"), "Pad", {inputs[0], pads});
  }

  // Opset 12 requires the region of interest, though this mode does not read it.
  std::string operator()(const graph::Upsample&) const {
    return builder.node(tensor("ResizeNearestNeighbor"), "Resize",
                        {inputs[0], builder.floats(tensor("roi"), {0}, {}),
                         builder.floats(tensor("scales"), {4}, {1, 1, 2, 2})},
                        {{"mode", "nearest"},
                         {"coordinate_transformation_mode", "asymmetric"},
                         {"nearest_mode", "floor"}});
  }

  std::string operator()(const graph::Crop&) const {
    if (cropped_by(graph, layer) == Size{}) return inputs[0];
    const Size size = layer.shape.size;
    return builder.node(tensor("strided_slice"), "Slice",
                        {inputs[0], builder.list(tensor("starts"), {0, 0}),
                         builder.list(tensor("ends"), {size.height, size.width}),
                         builder.list(tensor("axes"), {2, 3})});
  }

  std::string operator()(const graph::Concat&) const {
    return builder.node(tensor("concat"), "Concat", inputs, {{"axis", 1}});
  }

  std::string operator()(const graph::GlobalPool&) const {
    return builder.node(tensor("Mean"), "GlobalAveragePool", inputs);
  }

  std::string operator()(const graph::Gate&) const {
    return builder.node(tensor("mul"), "Mul", inputs);
  }

  std::string operator()(const graph::Reshape&) const { return inputs[0]; }
  std::string operator()(const graph::Drop&) const { return inputs[0]; }

  std::string operator()(const graph::Quantize&) const {
    return round_to_int8(inputs[0], {}, {layer.weights[0].values[0] / kInt8Steps});
  }

  // Adds a Q/DQ pair with one scale, or a list along axis 0. TensorRT requires zero points of 0.
  std::string round_to_int8(const std::string& input, const OnnxBuilder::Integers& shape,
                            const std::vector<float>& steps) const {
    const std::string scale = builder.floats(tensor("scale"), shape, steps);
    const std::string zero = builder.int8_zeros(tensor("zero_point"), shape);
    OnnxBuilder::Attributes axis;
    if (!shape.empty()) axis.emplace_back("axis", 0);
    const std::string integers =
        builder.node(tensor("QuantizeLinear"), "QuantizeLinear", {input, scale, zero}, axis);
    return builder.node(tensor("DequantizeLinear"), "DequantizeLinear", {integers, scale, zero},
                        axis);
  }

  std::string activate(Activation activation, const std::string& input) const {
    switch (activation) {
      case Activation::kRelu:
        return builder.node(tensor("Relu"), "Relu", {input});
      case Activation::kSigmoid:
        return builder.node(tensor("Sigmoid"), "Sigmoid", {input});
      case Activation::kRelu6:
        return builder.node(tensor("Relu6"), "Clip",
                            {input, builder.floats(tensor("min"), {}, {0}),
                             builder.floats(tensor("max"), {}, {kRelu6Ceiling})});
      case Activation::kLeakyRelu:
        return builder.node(tensor("LeakyRelu"), "LeakyRelu", {input}, {{"alpha", kLeak}});
      case Activation::kSwish:
        return builder.node(tensor("mul"), "Mul", {input, activate(Activation::kSigmoid, input)});
      case Activation::kLinear:
        break;
    }
    return input;
  }

  std::string vector(const graph::Weight& weight) const {
    return builder.floats(tensor(weight.name()), {weight.shape[0]}, weight.values);
  }

  std::string tensor(std::string_view part) const {
    return fmt::format("{}/{}:0", layer.name, part);
  }
};

// Adds the nodes of every layer, and returns the names of the layers' output tensors.
std::vector<std::string> add_layers(OnnxBuilder& builder, const graph::Graph& graph,
                                    const KernelScales& kernel_steps) {
  std::vector<std::string> outputs;
  for (const graph::Layer& layer : graph.layers()) {
    NodeWriter writer{builder, graph, layer, kernel_steps};
    for (const graph::LayerId input : layer.inputs) writer.inputs.push_back(outputs[input]);
    outputs.push_back(std::visit(writer, layer.kind));
  }
  return outputs;
}

void add_properties(onnx::Model& file, const Metadata& metadata, const OnnxOptions& options) {
  const graph::BoxRecoding& recoding = options.recoding;
  const auto add = [&](const char* key, const std::string& value) {
    onnx::Model::Property& property = *file.add_metadata_props();
    property.set_key(key);
    property.set_value(value);
  };
  const auto dump = [](const nlohmann::json& value) {
    return value.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
  };
  add(kClassNamesAttribute, dump(metadata.class_names));
  add(kBoxRecodingAttribute, dump({{"factor", recoding.factor}, {"shift", recoding.shift}}));
  add(kSpecAttribute, metadata.spec_text);
  if (metadata.frames) add(kFramesAttribute, format_frames(*metadata.frames));
  if (!metadata.thresholds.empty()) {
    add(kThresholdsAttribute, format_thresholds(metadata.thresholds));
  }
  if (const auto& range = options.pixel_range) {
    add(kPixelRangeAttribute, dump({{"min", range->min}, {"max", range->max}}));
  }
  // The format version is written last, so that readers can detect a truncated file.
  add(kVersionAttribute, dump(kFormatVersion));
}

}  // namespace

std::string encode_onnx(const graph::Graph& graph, const Metadata& metadata,
                        const OnnxOptions& options) {
  onnx::Model file;
  file.set_ir_version(ir_version_for(options.opset));
  file.set_producer_name("detectnet_v2");
  onnx::Model::OperatorSet& operators = *file.add_opset_import();
  operators.set_domain("");
  operators.set_version(options.opset);
  add_properties(file, metadata, options);

  file.mutable_graph()->set_name(graph.name().empty() ? "detectnet_v2" : graph.name());
  OnnxBuilder builder(*file.mutable_graph(), options.batch_size);
  add_layers(builder, graph, options.kernel_steps);
  if (options.is_half) convert_to_half(*file.mutable_graph());
  builder.output(kOnnxCoverage, port_shape(graph[graph.coverage_head()]));
  builder.output(kOnnxBoxes, port_shape(graph[graph.box_head()]));
  if (options.decoding) add_decoding(builder, graph, *options.decoding);
  return file.SerializeAsString();
}

std::vector<std::string> onnx_tensor_names(const graph::Graph& graph) {
  onnx::Graph scratch;
  OnnxBuilder builder(scratch, std::nullopt);
  return add_layers(builder, graph, {});
}

}  // namespace dnv2::model_io
