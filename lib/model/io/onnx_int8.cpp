#include "model/io/onnx_int8.h"

#include <algorithm>
#include <cmath>

namespace dnv2::model_io {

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

}  // namespace dnv2::model_io
