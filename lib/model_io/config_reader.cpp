#include "model_io/config_reader.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/json_depth.h"
#include "model_io/format.h"
#include "model_io/graph_checks.h"

namespace dnv2::model_io {
namespace {

using nlohmann::json;

// One entry of the list of layers.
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
    if (class_name_ == "QuantizedConv2D") return quantized_conv();
    if (class_name_ == "QDQ") return quantizer();
    if (class_name_ == "BatchNormalization") return batch_norm();
    if (class_name_ == "Activation") return graph::Activate{activation()};
    if (class_name_ == "ReLU") return relu();
    if (class_name_ == "Add") return graph::Add{};
    if (class_name_ == "MaxPooling2D") return pool(PoolKind::kMax);
    if (class_name_ == "AveragePooling2D") return pool(PoolKind::kAverage);
    throw InputError("layer {} is a {}, a kind of layer that is not supported", name_, class_name_);
  }

  std::vector<graph::LayerId> inputs(const graph::Graph& graph) const {
    if (nodes_.empty()) return {};
    if (nodes_.size() > 1) throw InputError("layer {} is shared, which is not supported", name_);
    std::vector<graph::LayerId> ids;
    if (nodes_.at(0).size() > 2) throw InputError("layer {} has more than two inputs", name_);
    for (const json& source : nodes_.at(0)) {
      const std::string source_name = source.at(0);
      const std::optional<graph::LayerId> id = graph.find(source_name);
      if (!id) throw InputError("layer {} reads {}, which is not before it", name_, source_name);
      ids.push_back(*id);
    }
    return ids;
  }

  Regularizer regularizer() const {
    return {config_.value("/kernel_regularizer/config/l1"_json_pointer, 0.0F),
            config_.value("/kernel_regularizer/config/l2"_json_pointer, 0.0F)};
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

  graph::Conv conv() const {
    expect("dilation_rate", {1, 1});
    expect("groups", 1);
    const int size = side("kernel_size");
    return {.filters = count("filters", config_.at("filters"), kMaxExtent),
            .window = window(size, size / 2),
            .has_bias = config_.at("use_bias"),
            .activation = activation()};
  }

  graph::Conv quantized_conv() const {
    expect("quantize", false);  // true would have it round its input too
    expect("bitwidth", 8);
    graph::Conv rounding = conv();
    rounding.quantized = true;
    return rounding;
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

  graph::Pool pool(PoolKind pool_kind) const {
    const int size = side("pool_size");
    return {pool_kind, window(size, (size - 1) / 2)};
  }

  Activation activation() const {
    const json& value = config_.at("activation");
    if (value == "linear") return Activation::kLinear;
    if (value == "relu") return Activation::kRelu;
    if (value == "sigmoid") return Activation::kSigmoid;
    refuse("activation", "linear, relu or sigmoid");
  }

  // `same` is the number of zeros that TAO's "same" adds to this kind of layer.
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

  int count(const char* key, const json& value, int limit) const {
    if (!value.is_number_unsigned() || value < 1 || value > limit) {
      refuse(key, fmt::format("1 to {}", limit));
    }
    return value;
  }

  // For an option with one supported value, which is also what its absence means.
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

// Checked before any layer, so that a classifier is not refused for its Dense layer.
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
