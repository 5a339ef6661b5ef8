#include "model/io/onnx_node.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>
#include <ranges>

#include "model/io/finite.h"
#include "model/io/format.h"

namespace dnv2::model_io {
namespace {

// A valid file needs at most four passes over a kernel: read, quantise, dequantise and add a bias.
constexpr int kPassesPerWeight = 4;

float half_from_bits(std::int32_t bits) {
  return static_cast<float>(std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits)));
}

// Returns an ONNX tensor's values, which are stored either as raw bytes or in a typed list.
template <typename Value>
std::vector<float> stored_values(const std::string& bytes, const auto& list) {
  std::vector<float> values(list.begin(), list.end());
  values.reserve(bytes.size() / sizeof(Value));
  for (std::size_t at = 0; at + sizeof(Value) <= bytes.size(); at += sizeof(Value)) {
    Value value{};
    std::memcpy(&value, &bytes[at], sizeof(Value));
    values.push_back(static_cast<float>(value));
  }
  return values;
}

std::vector<float> stored_values(const onnx::Tensor& tensor, std::string_view name) {
  if (tensor.is_external()) {
    throw InputError("keeps {} in another file; save the model again as a single file", name);
  }
  switch (tensor.data_type()) {
    case onnx::Tensor::FLOAT:
      return stored_values<float>(tensor.raw_data(), tensor.float_data());
    case onnx::Tensor::FLOAT16:
      return stored_values<_Float16>(tensor.raw_data(),
                                     tensor.int32_data() | std::views::transform(half_from_bits));
    case onnx::Tensor::INT8:
      return stored_values<std::int8_t>(tensor.raw_data(), tensor.int32_data());
    case onnx::Tensor::INT64:
      return stored_values<std::int64_t>(tensor.raw_data(), tensor.int64_data());
    default:
      throw InputError("{} is of ONNX's type {}; only models in float32 or FP16 can be read", name,
                       tensor.data_type());
  }
}

StoredTensor read_constant(const onnx::Tensor& tensor, std::string_view name) {
  std::vector<float> values = stored_values(tensor, name);
  double count = 1;  // counts elements in a double, since an integer could overflow
  for (const std::int64_t extent : tensor.dims()) {
    if (extent < 1 || extent > kMaxExtent) {
      throw InputError("{} has shape [{}], and each side may be 1 to {}", name,
                       fmt::join(tensor.dims(), ", "), kMaxExtent);
    }
    count *= static_cast<double>(extent);
  }
  if (count != static_cast<double>(values.size())) {
    throw InputError("is damaged: {} has shape [{}] and {} values; copy or download it again", name,
                     fmt::join(tensor.dims(), ", "), values.size());
  }
  if (!all_finite(values)) {
    throw InputError("{} holds NaN or infinity, as after a run that diverged", name);
  }
  return {{tensor.dims().begin(), tensor.dims().end()}, std::move(values)};
}

}  // namespace

OnnxConstants::OnnxConstants(const onnx::Graph& graph, const graph::WeightAllowance& allowance)
    : values_left_(kPassesPerWeight * allowance.limit()) {
  for (const onnx::Tensor& tensor : graph.initializer()) tensors_[tensor.name()] = &tensor;
  for (const onnx::Node& node : graph.node()) {
    if (node.output_size() != 1) continue;
    if (node.op_type() == "Constant" && node.attribute_size() == 1 &&
        node.attribute(0).has_tensor()) {
      tensors_[node.output(0)] = &node.attribute(0).tensor();
    } else if (node.op_type() == "Identity" && node.input_size() == 1 && contains(node.input(0))) {
      tensors_[node.output(0)] = tensors_.at(node.input(0));
    }
  }
}

StoredTensor OnnxConstants::read(const std::string& name) {
  StoredTensor tensor = read_constant(*tensors_.at(name), name);
  count_pass(tensor.values.size() + tensor.shape.size(), name);
  return tensor;
}

void OnnxConstants::count_pass(std::size_t values, std::string_view tensor) {
  values_left_ -= static_cast<std::int64_t>(values);
  if (values_left_ < 0) {
    throw InputError("uses its weights over and over, past the limit for a file of its size, at {}",
                     tensor);
  }
}

std::string plain_name(std::string_view text) {
  std::string name(text);
  const auto is_disallowed = [](unsigned char it) {
    return !std::isalnum(it) && it != '.' && it != '-';
  };
  std::ranges::replace_if(name, is_disallowed, '_');
  return name;
}

std::string OnnxNode::operation() const {
  const bool is_standard = node_.domain().empty() || node_.domain() == "ai.onnx";
  return is_standard ? node_.op_type() : node_.domain() + "." + node_.op_type();
}

std::string OnnxNode::layer_name() const {
  std::vector<std::string_view> scopes;
  for (const auto scope :
       std::views::split(node_.name().empty() ? node_.output(0) : node_.name(), '/')) {
    if (!scope.empty()) scopes.emplace_back(scope.begin(), scope.end());
  }
  if (scopes.size() > 1) scopes.pop_back();  // drops the name of the TensorFlow operation
  if (scopes.size() > 1 && scopes.back() == "batchnorm") scopes.pop_back();
  return plain_name(scopes.empty() ? node_.op_type() : scopes.back());
}

std::string OnnxNode::description() const {
  return fmt::format("node {} ({})", node_.name().empty() ? node_.output(0) : node_.name(),
                     operation());
}

bool OnnxNode::has_input(int index) const {
  return index < node_.input_size() && !node_.input(index).empty();
}

const std::string& OnnxNode::input(int index) const {
  if (!has_input(index)) refuse("lacks input {}", index);
  return node_.input(index);
}

StoredTensor OnnxNode::constant(int index) const {
  if (!is_constant(index)) refuse("reads {}, which must be a constant", input(index));
  return constants_.read(input(index));
}

std::vector<float> OnnxNode::values(int index, int count) const {
  StoredTensor tensor = constant(index);
  if (std::ssize(tensor.values) != count) {
    refuse("needs {} values in {}, and the file holds {}", count, input(index),
           tensor.values.size());
  }
  return std::move(tensor.values);
}

float OnnxNode::number(std::string_view name, float absent) const {
  const onnx::Attribute* found = attribute(name);
  return found ? found->number() : absent;
}

std::int64_t OnnxNode::integer(std::string_view name, std::int64_t absent) const {
  const onnx::Attribute* found = attribute(name);
  return found ? found->integer() : absent;
}

OnnxNode::Integers OnnxNode::integers(std::string_view name, const Integers& absent) const {
  const onnx::Attribute* found = attribute(name);
  return found ? Integers(found->integers().begin(), found->integers().end()) : absent;
}

std::string OnnxNode::text(std::string_view name, const std::string& absent) const {
  const onnx::Attribute* found = attribute(name);
  return found ? found->text() : absent;
}

const onnx::Attribute* OnnxNode::attribute(std::string_view name) const {
  for (const onnx::Attribute& candidate : node_.attribute()) {
    if (candidate.name() == name) return &candidate;
  }
  return nullptr;
}

}  // namespace dnv2::model_io
