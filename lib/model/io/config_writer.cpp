#include "model/io/config_writer.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <variant>

#include "base/error.h"
#include "model/graph/keras_names.h"
#include "model/io/format.h"

namespace dnv2::model_io {
namespace {

// A JSON type that keeps keys in insertion order, as Keras does, and prints 0.99F as 0.99.
using KerasJson = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                       std::int64_t, std::uint64_t, float>;

KerasJson keras_object(std::string_view class_name, KerasJson config = KerasJson::object()) {
  return {{"class_name", class_name}, {"config", std::move(config)}};
}

KerasJson keras_regularizer(Regularizer regularizer) {
  if (regularizer == Regularizer{}) return nullptr;
  return keras_object("L1L2", {{"l1", regularizer.l1}, {"l2", regularizer.l2}});
}

// Returns the part of a layer's Keras config that is specific to its class.
struct LayerDescriber {
  const graph::Graph& graph;
  const graph::Layer& layer;
  Regularizer regularizer;

  KerasJson operator()(const graph::Input& input) const {
    const auto& [channels, size, stride] = input.shape;
    return {{"batch_input_shape", {nullptr, channels, size.height, size.width}},
            {"dtype", "float32"},
            {"sparse", false}};
  }

  KerasJson operator()(const graph::Conv& conv) const {
    const Window& window = conv.window;
    // For a 1x1 kernel, "same" and "valid" padding are equal. TAO writes "valid" for a shortcut.
    const bool is_shortcut = window.size == 1 && layer.name.ends_with("_shortcut");
    const KerasJson glorot_uniform = keras_object(
        "VarianceScaling",
        {{"scale", 1.0F}, {"mode", "fan_avg"}, {"distribution", "uniform"}, {"seed", nullptr}});
    const std::string kernel = conv.depthwise ? "depthwise" : "kernel";
    KerasJson config = {
        {conv.depthwise ? "depth_multiplier" : "filters", conv.depthwise ? 1 : conv.filters},
        {"kernel_size", {window.size, window.size}},
        {"strides", {window.stride, window.stride}},
        {"padding", is_shortcut ? "valid" : padding(window, same_conv_padding(window.size))},
        {"data_format", "channels_first"},
        {"dilation_rate", {1, 1}},
        {"activation", graph::activation_name(conv.activation)},
        {"use_bias", conv.has_bias},
        {kernel + "_initializer", glorot_uniform},
        {"bias_initializer", keras_object("Zeros")},
        {kernel + "_regularizer", keras_regularizer(regularizer)},
        {"bias_regularizer", keras_regularizer(regularizer)},
        {"activity_regularizer", nullptr},
        {kernel + "_constraint", nullptr},
        {"bias_constraint", nullptr}};
    if (conv.quantized) config.update({{"quantize", false}, {"bitwidth", 8}});
    return config;
  }

  KerasJson operator()(const graph::BatchNorm& norm) const {
    return {{"axis", 1},
            {"momentum", norm.momentum},
            {"epsilon", norm.epsilon},
            {"center", true},
            {"scale", true},
            {"beta_initializer", keras_object("Zeros")},
            {"gamma_initializer", keras_object("Ones")},
            {"moving_mean_initializer", keras_object("Zeros")},
            {"moving_variance_initializer", keras_object("Ones")},
            {"beta_regularizer", nullptr},
            {"gamma_regularizer", nullptr},
            {"beta_constraint", nullptr},
            {"gamma_constraint", nullptr}};
  }

  KerasJson operator()(const graph::Activate& activate) const {
    if (activate.activation == Activation::kLeakyRelu) return {{"alpha", kLeak}};
    if (activate.activation == Activation::kRelu6) {
      return {{"max_value", kRelu6Ceiling}, {"negative_slope", 0.0F}, {"threshold", 0.0F}};
    }
    return {{"activation", graph::activation_name(activate.activation)}};
  }

  KerasJson operator()(const graph::Pool& pool) const {
    const Window& window = pool.window;
    return {{"pool_size", {window.size, window.size}},
            {"padding", padding(window, same_pool_padding(window.size))},
            {"strides", {window.stride, window.stride}},
            {"data_format", "channels_first"}};
  }

  KerasJson operator()(const graph::Pad& pad) const {
    return {{"padding", {{pad.top, pad.bottom}, {pad.left, pad.right}}},
            {"data_format", "channels_first"}};
  }

  KerasJson operator()(const graph::Upsample&) const {
    return {{"size", {2, 2}}, {"data_format", "channels_first"}, {"interpolation", "nearest"}};
  }

  KerasJson operator()(const graph::Crop&) const {
    const Size excess = cropped_by(graph, layer);
    return {{"cropping", {{0, excess.height}, {0, excess.width}}},
            {"data_format", "channels_first"}};
  }

  KerasJson operator()(const graph::Drop& drop) const {
    return {{"rate", drop.rate}, {"noise_shape", {nullptr, 1, 1, 1}}, {"seed", nullptr}};
  }

  KerasJson operator()(const graph::Add&) const { return KerasJson::object(); }
  KerasJson operator()(const graph::Gate&) const { return KerasJson::object(); }
  KerasJson operator()(const graph::Concat&) const { return {{"axis", 1}}; }
  KerasJson operator()(const graph::GlobalPool&) const {
    return {{"data_format", "channels_first"}};
  }
  KerasJson operator()(const graph::Reshape&) const { return {{"target_shape", {-1, 1, 1}}}; }
  KerasJson operator()(const graph::Quantize&) const { return {{"bitwidth", 8}}; }

  // Returns Keras's name for a window's padding. `same` is the padding that TAO's "same" means.
  std::string_view padding(const Window& window, int same) const {
    if (window.padding == same) return "same";
    if (window.padding == 0) return "valid";
    throw Error("layer {} has a padding of {}, which Keras cannot express", layer.name,
                window.padding);
  }
};

KerasJson inbound_nodes(const graph::Graph& graph, const graph::Layer& layer) {
  KerasJson arguments = KerasJson::object();
  const auto* norm = std::get_if<graph::BatchNorm>(&layer.kind);
  if (norm != nullptr && norm->frozen) arguments["training"] = false;

  KerasJson nodes = KerasJson::array();
  for (const graph::LayerId input : layer.inputs) {
    nodes[0].push_back({graph[input].name, 0, 0, arguments});
  }
  return nodes;
}

KerasJson layer_entry(const graph::Graph& graph, const graph::Layer& layer,
                      Regularizer regularizer) {
  KerasJson config = {{"name", layer.name}};
  if (!layer.inputs.empty()) config["trainable"] = layer.trainable;
  config.update(std::visit(LayerDescriber{graph, layer, regularizer}, layer.kind));
  return {{"name", layer.name},
          {"class_name", keras_class(layer.kind)},
          {"config", std::move(config)},
          {"inbound_nodes", inbound_nodes(graph, layer)}};
}

}  // namespace

std::vector<graph::LayerId> keras_order(const graph::Graph& graph) {
  std::vector<graph::LayerId> order;
  std::vector<bool> met(graph.size());
  std::vector<graph::LayerId> pending = {graph.coverage_head(), graph.box_head()};
  while (!pending.empty()) {
    const graph::LayerId id = pending.back();
    pending.pop_back();
    if (met[id]) continue;
    met[id] = true;
    order.push_back(id);
    pending.insert(pending.end(), graph[id].inputs.rbegin(), graph[id].inputs.rend());
  }

  std::vector<int> depth(graph.size());
  for (graph::LayerId id = graph.size() - 1; id >= 0; --id) {
    if (!met[id]) continue;
    for (const graph::LayerId input : graph[id].inputs) {
      depth[input] = std::max(depth[input], depth[id] + 1);
    }
  }
  std::ranges::stable_sort(order, std::greater(), [&](graph::LayerId id) { return depth[id]; });
  return order;
}

std::string write_config(const graph::Graph& graph, Regularizer regularizer) {
  KerasJson layers;
  for (const graph::LayerId id : keras_order(graph)) {
    layers.push_back(layer_entry(graph, graph[id], regularizer));
  }
  const KerasJson config = {
      {"name", graph.name()},
      {"layers", std::move(layers)},
      {"input_layers", {{graph[0].name, 0, 0}}},
      {"output_layers", {{graph::kBoxHead, 0, 0}, {graph::kCoverageHead, 0, 0}}}};
  return keras_object("Model", config).dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true);
}

}  // namespace dnv2::model_io
