// Appends nodes, constants, inputs and outputs to an ONNX graph. Tensors are identified by name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "onnx/onnx.pb.h"

namespace dnv2::model_io {

class OnnxBuilder {
 public:
  using Integers = std::vector<std::int64_t>;
  using Attributes =
      std::vector<std::pair<std::string, std::variant<int, float, std::string, Integers>>>;

  OnnxBuilder(onnx::Graph& graph, std::optional<int> batch_size)
      : graph_(graph), batch_size_(batch_size) {}

  // These add a node or constant, and return its tensor's name. A node gets that name without ":0".
  std::string node(const std::string& output, const std::string& operation,
                   const std::vector<std::string>& inputs, const Attributes& attributes = {});
  std::string floats(const std::string& name, const Integers& shape,
                     const std::vector<float>& values);
  std::string list(const std::string& name, const Integers& values);
  std::string int8_zeros(const std::string& name, const Integers& shape);
  // Adds another output to the most recent node, and returns its name.
  std::string second_output(const std::string& name);

  // These declare an input or output of the graph. `shape` leaves out the batch dimension.
  void input(const std::string& name, const Integers& shape);
  void output(const std::string& name, const Integers& shape,
              onnx::Tensor::Type type = onnx::Tensor::FLOAT);

 private:
  void describe(onnx::Port& port, const std::string& name, const Integers& shape,
                onnx::Tensor::Type type) const;

  onnx::Graph& graph_;
  std::optional<int> batch_size_;
};

}  // namespace dnv2::model_io
