#include "model/io/config_reader.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/json_depth.h"
#include "model/io/format.h"

namespace dnv2::model_io {
namespace {

using nlohmann::json;

// Reads one entry of the "layers" list in a Keras model config.
class LayerEntry {
 public:
  explicit LayerEntry(const json& entry)
      : name_(entry.at("name")),
        class_name_(entry.at("class_name")),
        config_(entry.at("config")),
        nodes_(entry.at("inbound_nodes")) {}

  const std::string& name() const { return name_; }
  bool trainable() const { return config_.value("trainable", true); }

  graph::LayerKind kind() const {
    if (class_name_ == "InputLayer") return input();
    if (class_name_ == "Conv2D") return conv();
    if (class_name_ == "DepthwiseConv2D") return depthwise_conv();
    if (class_name_ == "QuantizedConv2D") return quantized(conv());
    if (class_name_ == "QuantizedDepthwiseConv2D") return quantized(depthwise_conv());
    if (class_name_ == "QDQ") return quantizer();
    if (class_name_ == "BatchNormalization") return batch_norm();
    if (class_name_ == "Activation") return graph::Activate{activation()};
    if (class_name_ == "ReLU") return relu();
    if (class_name_ == "LeakyReLU") return leaky_relu();
    if (class_name_ == "Add") return graph::Add{};
    if (class_name_ == "MaxPooling2D") return pool(PoolKind::kMax);
    if (class_name_ == "AveragePooling2D") return pool(PoolKind::kAverage);
    if (class_name_ == "ZeroPadding2D") return pad();
    if (class_name_ == "Concatenate") return concat();
    if (class_name_ == "GlobalAveragePooling2D") return global_pool();
    if (class_name_ == "Reshape") return reshape();
    if (class_name_ == "Multiply") return graph::Gate{};
    if (class_name_ == "Dropout") return drop();
    if (class_name_ == "UpSampling2D") return upsample();
    if (class_name_ == "Cropping2D") return graph::Crop{};
    throw InputError("layer {} is a {}, a kind of layer that is not supported", name_, class_name_);
  }

  std::vector<graph::LayerId> inputs(const graph::Graph& graph) const {
    if (nodes_.empty()) return {};
    if (nodes_.size() > 1) throw InputError("layer {} is shared, which is not supported", name_);
    std::vector<std::string> names;
    for (const json& source : nodes_.at(0)) names.push_back(source.at(0));
    return find_inputs(graph, name_, names);
  }

  Regularizer regularizer() const {
    return {config_.value("/kernel_regularizer/config/l1"_json_pointer, 0.0F),
            config_.value("/kernel_regularizer/config/l2"_json_pointer, 0.0F)};
  }

  // Throws unless a Cropping2D layer drops just these columns and rows, as a graph's Crop does.
  void expect_cropping(Size excess) const {
    expect("data_format", "channels_first");
    expect("cropping", {{0, excess.height}, {0, excess.width}});
  }

 private:
  graph::Input input() const {
    constexpr const char* kKey = "batch_input_shape";
    if (config_.at(kKey).size() != 4) refuse(kKey, "[null, channels, height, width]");
    const auto extent = [&](int axis) {
      return count(kKey, config_.at(kKey).at(axis), kMaxExtent);
    };
    return {{.channels = extent(1), .size = {.width = extent(3), .height = extent(2)}}};
  }

  graph::Conv conv_of(int filters) const {
    expect("dilation_rate", {1, 1});
    expect("groups", 1);
    const int size = side("kernel_size");
    return {filters, window(size, same_conv_padding(size)), config_.at("use_bias"), activation()};
  }

  graph::Conv conv() const { return conv_of(count("filters", config_.at("filters"), kMaxExtent)); }

  graph::Conv depthwise_conv() const {
    expect("depth_multiplier", 1);
    graph::Conv conv = conv_of(0);
    if (!has_same_depthwise_padding(conv.window)) expect("padding", "valid");
    conv.depthwise = true;
    return conv;
  }

  graph::Conv quantized(graph::Conv conv) const {
    expect("quantize", false);  // with "quantize" set, the convolution would round its input too
    expect("bitwidth", 8);
    conv.quantized = true;
    return conv;
  }

  graph::Quantize quantizer() const {
    expect("bitwidth", 8);
    return {};
  }

  graph::BatchNorm batch_norm() const {
    expect("axis", 1);
    expect("center", true);
    expect("scale", true);
    const graph::BatchNorm norm{.momentum = config_.at("momentum"),
                                .epsilon = config_.at("epsilon"),
                                .frozen = nodes_.at(0).at(0).at(3) == json{{"training", false}}};
    if (norm.momentum < 0 || norm.momentum > 1) refuse("momentum", "0 to 1");
    if (norm.epsilon <= 0 || std::isinf(norm.epsilon)) refuse("epsilon", "a positive number");
    return norm;
  }

  graph::Activate relu() const {
    expect("negative_slope", 0);
    expect("threshold", 0);
    const json ceiling = config_.value("max_value", json());
    if (ceiling.is_null()) return {Activation::kRelu};
    if (ceiling != json(kRelu6Ceiling)) refuse("max_value", "null or 6");
    return {Activation::kRelu6};
  }

  graph::Activate leaky_relu() const {
    if (config_.at("alpha").get<float>() != kLeak) refuse("alpha", "0.1");
    return {Activation::kLeakyRelu};
  }

  graph::Pad pad() const {
    expect("data_format", "channels_first");
    const auto zeros = [&](int axis, int end) {
      return count("padding", config_.at("padding").at(axis).at(end), kMaxWindow, /*least=*/0);
    };
    return {zeros(0, 0), zeros(0, 1), zeros(1, 0), zeros(1, 1)};
  }

  graph::Upsample upsample() const {
    expect("data_format", "channels_first");
    expect("size", {2, 2});
    expect("interpolation", "nearest");
    return {};
  }

  graph::Concat concat() const {
    expect("axis", 1);
    return {};
  }

  graph::GlobalPool global_pool() const {
    expect("data_format", "channels_first");
    return {};
  }

  graph::Reshape reshape() const {
    expect("target_shape", {-1, 1, 1});
    return {};
  }

  graph::Drop drop() const {
    expect("noise_shape", {nullptr, 1, 1, 1});
    return {config_.at("rate")};
  }

  graph::Pool pool(PoolKind pool_kind) const {
    const int size = side("pool_size");
    return {pool_kind, window(size, same_pool_padding(size))};
  }

  Activation activation() const {
    const json& value = config_.at("activation");
    if (value == "linear") return Activation::kLinear;
    if (value == "relu") return Activation::kRelu;
    if (value == "sigmoid") return Activation::kSigmoid;
    if (value == "swish") return Activation::kSwish;
    refuse("activation", "linear, relu, sigmoid or swish");
  }

  // Reads a layer's stride and padding. `same` is the number of zeros on each side that TAO's
  // padding="same" means for this kind of layer.
  Window window(int size, int same) const {
    expect("data_format", "channels_first");
    const json& padding = config_.at("padding");
    if (padding != "same" && padding != "valid") refuse("padding", "same or valid");
    return {size, side("strides"), padding == "same" ? same : 0};
  }

  int side(const char* key) const {
    const json& pair = config_.at(key);
    if (pair.size() != 2 || pair.at(0) != pair.at(1)) refuse(key, "a square");
    return count(key, pair.at(0), kMaxWindow);
  }

  int count(const char* key, const json& value, int limit, int least = 1) const {
    if (!value.is_number_unsigned() || value < least || value > limit) {
      refuse(key, fmt::format("{} to {}", least, limit));
    }
    return value;
  }

  // Throws unless the option `key` is absent or has `value`, its default and only supported value.
  void expect(const char* key, const json& value) const {
    if (config_.contains(key) && config_.at(key) != value) refuse(key, value.dump());
  }

  [[noreturn]] void refuse(const char* key, std::string_view supported) const {
    throw InputError("layer {} has {} {:.100}, and only {} is supported", name_, key,
                     config_.at(key).dump(), supported);
  }

  std::string name_;
  std::string class_name_;
  const json& config_;
  const json& nodes_;
};

// Throws if a head is missing. Runs first, so that a classifier is not refused for its Dense layer.
void expect_heads(const json& layers) {
  for (const std::string_view head : {graph::kCoverageHead, graph::kBoxHead}) {
    if (std::ranges::none_of(layers, [&](const json& entry) { return entry.at("name") == head; })) {
      throw InputError(
          "has no layer {}, so it is not a DetectNet_v2 detector. A classifier can serve only as "
          "pretrained_model_file, without load_graph",
          head);
    }
  }
}

Model build_model(const json& config, Heads heads, graph::WeightAllowance& allowance) {
  const json& layers = config.at("layers");
  if (layers.size() > kMaxLayers) {
    throw InputError("describes {} layers, past the limit of {}", layers.size(), kMaxLayers);
  }
  if (heads == Heads::kRequired) expect_heads(layers);
  Model model{.graph = graph::Graph(config.at("name"))};
  for (const json& layer : layers) {
    const LayerEntry entry(layer);
    const graph::LayerKind kind = entry.kind();
    const auto id =
        add_within_limits(model.graph, entry.name(), kind, entry.inputs(model.graph), allowance);
    model.graph[id].trainable = entry.trainable();
    if (model.graph[id].is<graph::Crop>()) {
      entry.expect_cropping(cropped_by(model.graph, model.graph[id]));
    }
    if (entry.name() == graph::kCoverageHead) model.metadata.regularizer = entry.regularizer();
  }
  if (model.graph.size() == 0) throw InputError("describes no layers");
  if (heads == Heads::kRequired) check_heads(model.graph);
  return model;
}

}  // namespace

Model read_config(std::string_view text, Heads heads, graph::WeightAllowance allowance) {
  check_json_depth(text);
  try {
    return build_model(json::parse(text).at("config"), heads, allowance);
  } catch (const json::exception& failure) {
    throw InputError("its model_config does not describe a Keras model: {:.300}", failure.what());
  }
}

}  // namespace dnv2::model_io
