// Checked access to the nodes and the constants of a parsed ONNX file. All throw InputError.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/graph/limits.h"
#include "model/io/model_file.h"
#include "onnx/onnx.pb.h"

namespace dnv2::model_io {

// The initializers, the outputs of Constant nodes, and the names that Identity nodes give them.
class OnnxConstants {
 public:
  OnnxConstants(const onnx::Graph& graph, const graph::WeightAllowance& allowance);

  bool contains(std::string_view name) const { return tensors_.contains(name); }
  StoredTensor read(const std::string& name);

  // Counts a pass over values. Any number of nodes could make one over the same large tensor.
  void count_pass(std::size_t values, std::string_view tensor);

 private:
  std::map<std::string, const onnx::Tensor*, std::less<>> tensors_;
  std::int64_t values_left_;
};

// `text`, with all but letters, digits, dots and dashes as underscores.
std::string plain_name(std::string_view text);

class OnnxNode {
 public:
  using Integers = std::vector<std::int64_t>;

  OnnxNode(const onnx::Node& node, OnnxConstants& constants) : node_(node), constants_(constants) {}

  // Such as "Conv". An operator that is not standard has its domain in front.
  std::string operation() const;
  // The Keras layer that the node came from: "bn_conv1" for "model/bn_conv1/batchnorm/mul_1".
  std::string layer_name() const;
  // "node conv1/BiasAdd (Conv)".
  std::string description() const;

  bool has_input(int index) const;
  const std::string& input(int index) const;
  bool is_constant(int index) const { return constants_.contains(input(index)); }
  // Integers become floats.
  StoredTensor constant(int index) const;
  // A constant of exactly `count` values.
  std::vector<float> values(int index, int count) const;

  // Attributes, each with what its absence means.
  float number(std::string_view name, float absent) const;
  std::int64_t integer(std::string_view name, std::int64_t absent) const;
  Integers integers(std::string_view name, const Integers& absent) const;
  std::string text(std::string_view name, const std::string& absent) const;

  // The words go on from the description.
  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> words, Args&&... args) const {
    throw InputError("{} {}", description(), fmt::format(words, std::forward<Args>(args)...));
  }

 private:
  const onnx::Attribute* attribute(std::string_view name) const;

  const onnx::Node& node_;
  OnnxConstants& constants_;
};

}  // namespace dnv2::model_io
