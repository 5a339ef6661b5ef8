// Runs a network on one image at a time, for calibration and for the export's check.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/runtime/predictor.h"

namespace dnv2::exporter {

using Pixels = std::vector<std::uint8_t>;  // a network's input, as [row][column][channel]

class Runner {
 public:
  // read_watched() gives the outputs of the `watched` layers.
  Runner(device::Backend& backend, const graph::Graph& graph,
         std::span<const graph::LayerId> watched = {})
      : input_(graph.input_shape()),
        network_(backend, graph, device::DataType::kFloat32, watched),
        predictor_(network_, {1, std::size_t{1} * input_.size.area() * input_.channels}) {}

  device::Predictions predict(const Pixels& pixels) {
    const Size size = input_.size;
    const std::array warps = {device::ImageWarp{.stored = size, .content = size, .canvas = size}};
    return predictor_.predict({pixels, warps}).front();
  }

  std::vector<float> read_watched(std::size_t index) const {
    return predictor_.read_watched(index);
  }

 private:
  graph::FeatureShape input_;
  runtime::Network network_;
  runtime::Predictor predictor_;
};

}  // namespace dnv2::exporter
