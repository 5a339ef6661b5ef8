// The two files that carry INT8 ranges beside an ONNX file without Q/DQ nodes. `graph` is the one
// in that file.
#pragma once

#include <string>

#include "model/graph/quantize.h"

namespace dnv2::exporter {

// Returns TensorRT's calibration cache. `graph` is that of the ONNX file, without Q/DQ nodes.
std::string format_calibration_cache(const graph::Graph& graph, const graph::Ranges& ranges);

// Returns the ranges as JSON, in the format of TAO's --cal_json_file.
std::string format_range_json(const graph::Graph& graph, const graph::Ranges& ranges);

}  // namespace dnv2::exporter
