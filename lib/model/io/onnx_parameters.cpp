#include "model/io/onnx_parameters.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "model/io/format.h"

namespace dnv2::model_io {
namespace {

constexpr auto kIsSanePad = [](auto zeros) { return zeros >= 0 && zeros <= kMaxWindow; };

int square_side(const OnnxNode& node, std::string_view what, const OnnxNode::Integers& pair) {
  if (pair.size() != 2 || pair[0] != pair[1] || pair[0] < 1 || pair[0] > kMaxWindow) {
    node.refuse("has {} {}, and only a square of 1 to {} is supported", what, pair, kMaxWindow);
  }
  return static_cast<int>(pair[0]);
}

Window read_window(const OnnxNode& node, int size) {
  if (square_side(node, "dilations", node.integers("dilations", {1, 1})) != 1) {
    node.refuse("is dilated, which is not supported");
  }
  return {size, square_side(node, "strides", node.integers("strides", {1, 1}))};
}

// Makes a Pad from amounts in ONNX's order.
graph::Pad pad_of(int top, int left, int bottom, int right) { return {top, bottom, left, right}; }

}  // namespace

Window read_conv_window(const OnnxNode& node, const StoredTensor& kernel) {
  return read_window(node, square_side(node, "a kernel of", {kernel.shape[2], kernel.shape[3]}));
}

Window read_pool_window(const OnnxNode& node) {
  return read_window(node, square_side(node, "a window of", node.integers("kernel_shape", {})));
}

graph::Pad read_own_zeros(const OnnxNode& node, const Window& window, Size input) {
  const std::string rule = node.text("auto_pad", "NOTSET");
  if (!rule.starts_with("SAME")) {
    const OnnxNode::Integers pads = node.integers("pads", {0, 0, 0, 0});
    if (pads.size() != 4 || !std::ranges::all_of(pads, kIsSanePad)) {
      node.refuse("has pads {}", pads);
    }
    return pad_of(pads[0], pads[1], pads[2], pads[3]);
  }
  const auto total = [&](int extent) {
    return std::max(round_up(extent, window.stride) - window.stride + window.size - extent, 0);
  };
  const int rows = total(input.height);
  const int columns = total(input.width);
  // If the total padding is odd, SAME_LOWER puts the extra zero before, and SAME_UPPER after.
  const int extra_before = rule == "SAME_LOWER" ? 1 : 0;
  const int top = (rows + extra_before) / 2;
  const int left = (columns + extra_before) / 2;
  return pad_of(top, left, rows - top, columns - left);
}

graph::Pad read_pad_node(const OnnxNode& node) {
  // Before opset 11, a Pad node's amounts and fill value were attributes, not inputs.
  const OnnxNode::Integers listed = node.integers("pads", {});
  const std::vector<float> pads = node.has_input(1)
                                      ? node.constant(1).values
                                      : std::vector<float>(listed.begin(), listed.end());
  const float fill = node.has_input(2) ? node.values(2, 1)[0] : node.number("value", 0);
  // ONNX lists the padding before each of the four axes, and then the padding after each.
  if (pads.size() != 8 || !std::ranges::all_of(pads, kIsSanePad) || node.has_input(3) ||
      pads[0] + pads[1] + pads[4] + pads[5] != 0 || fill != 0 ||
      node.text("mode", "constant") != "constant") {
    node.refuse("does not just put zeros around the image, which is all that is supported");
  }
  return pad_of(pads[2], pads[3], pads[6], pads[7]);
}

void require_doubling(const OnnxNode& node) {
  if (node.text("mode", "nearest") != "nearest" ||
      node.text("coordinate_transformation_mode", "") != "asymmetric" ||
      node.text("nearest_mode", "") != "floor" || !node.has_input(2) ||
      node.constant(2).values != std::vector<float>{1, 1, 2, 2}) {
    node.refuse("does not just repeat each pixel twice each way, which is all that is supported");
  }
}

bool keeps_top_left(const OnnxNode& node, Size corner) {
  const auto holds = [&](int input, int first, int second) {
    return node.has_input(input) &&
           node.constant(input).values == std::vector{1.0F * first, 1.0F * second};
  };
  return holds(1, 0, 0) && holds(2, corner.height, corner.width) && holds(3, 2, 3) &&
         !node.has_input(4);
}

std::vector<float> read_int8_steps(const OnnxNode& node) {
  std::vector<float> steps = node.constant(1).values;
  const auto is_zero = [](float value) { return value == 0; };
  // Without a zero point, the integers are unsigned.
  if (!node.has_input(2) || !std::ranges::all_of(node.constant(2).values, is_zero) ||
      std::ranges::min(steps) <= 0) {
    node.refuse("is not symmetric INT8, with positive scales and zero points of 0");
  }
  return steps;
}

StoredTensor apply_int8_node(const OnnxNode& node, StoredTensor kernel) {
  const std::vector<float> steps = read_int8_steps(node);
  if (steps.size() > 1 && (node.integer("axis", 1) != 0 || kernel.shape.empty() ||
                           kernel.shape[0] != std::ssize(steps))) {
    node.refuse("has {} scales, and only one, or one for each filter, is supported", steps.size());
  }
  const bool quantizes = node.operation() == "QuantizeLinear";
  const std::size_t per_step = kernel.values.size() / steps.size();
  for (std::size_t i = 0; i < kernel.values.size(); ++i) {
    float& value = kernel.values[i];
    const float step = steps[i / per_step];
    value =
        quantizes ? std::clamp(std::rint(value / step), -kInt8Steps - 1, kInt8Steps) : value * step;
  }
  return kernel;
}

bool casts_to_float(const OnnxNode& node) {
  const std::int64_t type = node.integer("to", 0);
  return node.operation() == "Cast" &&
         (type == onnx::Tensor::FLOAT || type == onnx::Tensor::FLOAT16);
}

}  // namespace dnv2::model_io
