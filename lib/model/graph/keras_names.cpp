#include "model/graph/keras_names.h"

#include <algorithm>
#include <array>
#include <variant>

namespace dnv2::graph {
namespace {

// Keras's names for the activations, in the order of the Activation enum.
constexpr std::array<std::string_view, 6> kActivationNames = {"linear", "relu",       "sigmoid",
                                                              "relu6",  "leaky_relu", "swish"};

struct ClassName {
  std::string_view operator()(const Input&) const { return "InputLayer"; }
  std::string_view operator()(const Conv& conv) const {
    if (conv.depthwise) return conv.quantized ? "QuantizedDepthwiseConv2D" : "DepthwiseConv2D";
    return conv.quantized ? "QuantizedConv2D" : "Conv2D";
  }
  std::string_view operator()(const BatchNorm&) const { return "BatchNormalization"; }
  std::string_view operator()(const Activate& activate) const {
    if (activate.activation == Activation::kLeakyRelu) return "LeakyReLU";
    return activate.activation == Activation::kRelu6 ? "ReLU" : "Activation";
  }
  std::string_view operator()(const Add&) const { return "Add"; }
  std::string_view operator()(const Pool& pool) const {
    return pool.kind == PoolKind::kMax ? "MaxPooling2D" : "AveragePooling2D";
  }
  std::string_view operator()(const Pad&) const { return "ZeroPadding2D"; }
  std::string_view operator()(const Concat&) const { return "Concatenate"; }
  std::string_view operator()(const GlobalPool&) const { return "GlobalAveragePooling2D"; }
  std::string_view operator()(const Reshape&) const { return "Reshape"; }
  std::string_view operator()(const Gate&) const { return "Multiply"; }
  std::string_view operator()(const Drop&) const { return "Dropout"; }
  std::string_view operator()(const Quantize&) const { return "QDQ"; }
  std::string_view operator()(const Upsample&) const { return "UpSampling2D"; }
  std::string_view operator()(const Crop&) const { return "Cropping2D"; }
};

}  // namespace

std::string_view keras_class(const LayerKind& kind) { return std::visit(ClassName{}, kind); }

std::string_view activation_name(Activation activation) {
  return kActivationNames.at(static_cast<std::size_t>(activation));
}

std::optional<Activation> activation_named(std::string_view name) {
  const auto* found = std::ranges::find(kActivationNames, name);
  if (found == kActivationNames.end()) return std::nullopt;
  return static_cast<Activation>(found - kActivationNames.begin());
}

}  // namespace dnv2::graph
