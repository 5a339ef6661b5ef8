#include "model/io/onnx_half.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/io/onnx_builder.h"
#include "model/io/onnx_terms.h"

namespace dnv2::model_io {
namespace {

void narrow_constant(onnx::Tensor& tensor) {
  std::vector<float> values(tensor.raw_data().size() / sizeof(float));
  std::memcpy(values.data(), tensor.raw_data().data(), tensor.raw_data().size());
  std::vector<_Float16> halves;
  for (const float value : values) {
    if (std::abs(value) > kLargestHalf) {
      throw InputError("{} holds {:g}, which FP16 cannot; export with --data_type fp32",
                       tensor.name(), value);
    }
    halves.push_back(static_cast<_Float16>(value));
  }
  tensor.set_data_type(onnx::Tensor::FLOAT16);
  tensor.set_raw_data(halves.data(), halves.size() * sizeof(_Float16));
}

// Returns the name of a port's FP16 twin, and any other name unchanged.
std::string half_name(const std::string& tensor) {
  if (tensor != kOnnxInput && tensor != kOnnxCoverage && tensor != kOnnxBoxes) return tensor;
  return tensor.substr(0, tensor.rfind(':')) + "_fp16:0";
}

}  // namespace

void convert_to_half(onnx::Graph& graph) {
  std::set<std::string> resize_settings;  // ONNX wants these in float32
  for (onnx::Node& node : *graph.mutable_node()) {
    if (node.op_type() == "Resize") resize_settings.insert({node.input(1), node.input(2)});
    for (std::string& input : *node.mutable_input()) input = half_name(input);
    if (half_name(node.output(0)) == node.output(0)) continue;
    node.set_output(0, half_name(node.output(0)));
    node.set_name(node.name() + "_fp16");
  }
  for (onnx::Tensor& tensor : *graph.mutable_initializer()) {
    if (tensor.data_type() == onnx::Tensor::FLOAT && !resize_settings.contains(tensor.name())) {
      narrow_constant(tensor);
    }
  }

  OnnxBuilder builder(graph, std::nullopt);
  builder.node(half_name(kOnnxInput), "Cast", {kOnnxInput}, {{"to", onnx::Tensor::FLOAT16}});
  auto& nodes = *graph.mutable_node();
  std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 1, nodes.pointer_end());
  for (const char* output : {kOnnxCoverage, kOnnxBoxes}) {
    builder.node(output, "Cast", {half_name(output)}, {{"to", onnx::Tensor::FLOAT}});
  }
}

}  // namespace dnv2::model_io
