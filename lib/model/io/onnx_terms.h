// Tensor names and helpers shared by the ONNX reader, the ONNX writer and their callers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <variant>
#include <vector>

#include "model/graph/graph.h"

namespace dnv2::model_io {

// The names that tf2onnx gives TAO's models. DeepStream looks for "cov" and "bbox" in them.
inline constexpr const char* kOnnxInput = "input_1:0";
inline constexpr const char* kOnnxCoverage = "output_cov/Sigmoid:0";
inline constexpr const char* kOnnxBoxes = "output_bbox/BiasAdd:0";

inline constexpr float kLargestHalf = 65504;  // the largest finite value of FP16

// Calls `visit` for each value of a kernel with its two flat indices: in the graph's layout
// `shape`, [row, column, input, filter], and in ONNX's, [filter, input, row, column].
void for_each_tap(const std::vector<int>& shape, const auto& visit) {
  const std::size_t taps = shape[0] * shape[1];
  const std::size_t inputs = shape[2];
  const std::size_t filters = shape[3];
  for (std::size_t tap = 0; tap < taps; ++tap) {
    for (std::size_t input = 0; input < inputs; ++input) {
      for (std::size_t filter = 0; filter < filters; ++filter) {
        visit((tap * inputs + input) * filters + filter, (filter * inputs + input) * taps + tap);
      }
    }
  }
}

// Returns whether a layer's output is never negative. If so, zero padding cannot change a max pool.
inline bool is_never_negative(const graph::Graph& graph, graph::LayerId id) {
  std::vector<bool> never_negative;
  const auto check = [&](const graph::Layer& layer) {
    const auto rectifies = [](Activation kind) {
      return kind == Activation::kRelu || kind == Activation::kRelu6;
    };
    if (const auto* conv = std::get_if<graph::Conv>(&layer.kind)) {
      return rectifies(conv->activation);
    }
    if (const auto* activate = std::get_if<graph::Activate>(&layer.kind)) {
      return rectifies(activate->activation);
    }
    return !layer.is<graph::BatchNorm>() && !layer.is<graph::Input>() &&
           std::ranges::all_of(layer.inputs,
                               [&](graph::LayerId input) -> bool { return never_negative[input]; });
  };
  for (graph::LayerId each = 0; each <= id; ++each) never_negative.push_back(check(graph[each]));
  return never_negative.back();
}

}  // namespace dnv2::model_io
