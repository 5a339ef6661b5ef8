#include "model/io/onnx_builder.h"

#include <functional>
#include <numeric>

#include "base/error.h"
#include "model/io/finite.h"

namespace dnv2::model_io {
namespace {

struct AttributeSetter {
  onnx::Attribute& attribute;

  void operator()(int value) const {
    attribute.set_kind(onnx::Attribute::INTEGER);
    attribute.set_integer(value);
  }
  void operator()(float value) const {
    attribute.set_kind(onnx::Attribute::NUMBER);
    attribute.set_number(value);
  }
  void operator()(const std::string& text) const {
    attribute.set_kind(onnx::Attribute::TEXT);
    attribute.set_text(text);
  }
  void operator()(const OnnxBuilder::Integers& values) const {
    attribute.set_kind(onnx::Attribute::INTEGERS);
    attribute.mutable_integers()->Assign(values.begin(), values.end());
  }
};

template <typename Value>
void fill_tensor(onnx::Tensor& tensor, const std::string& name, onnx::Tensor::Type type,
                 const OnnxBuilder::Integers& shape, const std::vector<Value>& values) {
  tensor.set_name(name);
  tensor.set_data_type(type);
  tensor.mutable_dims()->Assign(shape.begin(), shape.end());
  tensor.set_raw_data(values.data(), values.size() * sizeof(Value));
}

}  // namespace

std::string OnnxBuilder::node(const std::string& output, const std::string& operation,
                              const std::vector<std::string>& inputs,
                              const Attributes& attributes) {
  onnx::Node& node = *graph_.add_node();
  node.set_name(output.ends_with(":0") ? output.substr(0, output.size() - 2) : output);
  node.set_op_type(operation);
  for (const std::string& input : inputs) node.add_input(input);
  node.add_output(output);
  for (const auto& [name, value] : attributes) {
    onnx::Attribute& attribute = *node.add_attribute();
    attribute.set_name(name);
    std::visit(AttributeSetter{attribute}, value);
  }
  return output;
}

std::string OnnxBuilder::floats(const std::string& name, const Integers& shape,
                                const std::vector<float>& values) {
  if (!all_finite(values)) {
    throw InputError("{} would hold NaN or infinity; use a model from an earlier epoch", name);
  }
  fill_tensor(*graph_.add_initializer(), name, onnx::Tensor::FLOAT, shape, values);
  return name;
}

std::string OnnxBuilder::list(const std::string& name, const Integers& values) {
  fill_tensor(*graph_.add_initializer(), name, onnx::Tensor::INT64, {std::ssize(values)}, values);
  return name;
}

std::string OnnxBuilder::int8_zeros(const std::string& name, const Integers& shape) {
  const auto count = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  fill_tensor(*graph_.add_initializer(), name, onnx::Tensor::INT8, shape,
              std::vector<std::int8_t>(count));
  return name;
}

std::string OnnxBuilder::second_output(const std::string& name) {
  graph_.mutable_node()->rbegin()->add_output(name);
  return name;
}

void OnnxBuilder::input(const std::string& name, const Integers& shape) {
  describe(*graph_.add_input(), name, shape, onnx::Tensor::FLOAT);
}

void OnnxBuilder::output(const std::string& name, const Integers& shape, onnx::Tensor::Type type) {
  describe(*graph_.add_output(), name, shape, type);
}

void OnnxBuilder::describe(onnx::Port& port, const std::string& name, const Integers& shape,
                           onnx::Tensor::Type type) const {
  port.set_name(name);
  onnx::Port::TensorType& tensor = *port.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  onnx::Port::Extent& batch = *tensor.mutable_shape()->add_dim();
  if (batch_size_) {
    batch.set_fixed(*batch_size_);
  } else {
    batch.set_symbol("N");
  }
  for (const std::int64_t extent : shape) tensor.mutable_shape()->add_dim()->set_fixed(extent);
}

}  // namespace dnv2::model_io
