// The two files that carry INT8 ranges beside an ONNX file without Q/DQ nodes. `graph` is the one
// in that file.
#pragma once

#include <string>

#include "model/graph/quantize.h"

namespace dnv2::exporter {

// TensorRT's calibration cache.
std::string format_calibration_cache(const graph::Graph& graph, const graph::Ranges& ranges);

// TAO's --cal_json_file.
std::string format_range_json(const graph::Graph& graph, const graph::Ranges& ranges);

}  // namespace dnv2::exporter
