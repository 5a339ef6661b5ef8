// Checked access to the nodes and constants of a parsed ONNX file. Failed checks throw InputError.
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

// An ONNX graph's constants: initializers, outputs of Constant nodes, and their Identity aliases.
class OnnxConstants {
 public:
  OnnxConstants(const onnx::Graph& graph, const graph::WeightAllowance& allowance);

  bool contains(std::string_view name) const { return tensors_.contains(name); }
  StoredTensor read(const std::string& name);

  // Counts a pass over `values` values, and throws past a limit on the total. Without the limit, a
  // small file could have any number of nodes process the same large tensor.
  void count_pass(std::size_t values, std::string_view tensor);

 private:
  std::map<std::string, const onnx::Tensor*, std::less<>> tensors_;
  std::int64_t values_left_;
};

// Returns `text` with everything but letters, digits, dots and dashes replaced by underscores.
std::string plain_name(std::string_view text);

class OnnxNode {
 public:
  using Integers = std::vector<std::int64_t>;

  OnnxNode(const onnx::Node& node, OnnxConstants& constants) : node_(node), constants_(constants) {}

  // Returns the node's operator, such as "Conv". A non-standard one is prefixed with its domain.
  std::string operation() const;
  // Returns the node's original Keras layer name: "bn_conv1" for "model/bn_conv1/batchnorm/mul_1".
  std::string layer_name() const;
  // Describes the node for error messages: "node conv1/BiasAdd (Conv)".
  std::string description() const;

  bool has_input(int index) const;
  const std::string& input(int index) const;
  bool is_constant(int index) const { return constants_.contains(input(index)); }
  // Returns the constant at input `index`, with integers converted to floats.
  StoredTensor constant(int index) const;
  // Returns the values of the constant at input `index`, which must have exactly `count` of them.
  std::vector<float> values(int index, int count) const;

  // These return the node's attribute `name`, or `absent` if it has none.
  float number(std::string_view name, float absent) const;
  std::int64_t integer(std::string_view name, std::int64_t absent) const;
  Integers integers(std::string_view name, const Integers& absent) const;
  std::string text(std::string_view name, const std::string& absent) const;

  // Throws an InputError whose message is description() followed by `words`.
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
