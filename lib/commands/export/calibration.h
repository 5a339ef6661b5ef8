// Calibration: runs a model on real images, to find an INT8 range for each of its tensors.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "commands/export/calibration_source.h"
#include "model/graph/quantize.h"

namespace dnv2::exporter {

// A range for each layer except the heads, and the name of the method that chose them.
struct RangeSet {
  std::string_view method;
  graph::Ranges ranges;
};

// Raises the range of a tensor that was always 0, since runtimes need a positive scale.
graph::Ranges at_least_usable(graph::Ranges ranges);

// Returns the ranges of several methods, since none is best for every model. Uses up `images.rest`.
std::vector<RangeSet> calibrate(const graph::Graph& graph, const CalibrationImages& images,
                                device::Backend& backend);

// Returns the largest magnitude that each layer except the heads gives on these images.
graph::Ranges largest_magnitudes(const graph::Graph& graph, std::span<const Pixels> images,
                                 device::Backend& backend);

}  // namespace dnv2::exporter
