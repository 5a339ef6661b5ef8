// TensorRT's files of INT8 ranges, and the names that DeepStream gives to engines.
#pragma once

#include <filesystem>
#include <string>

#include "commands/export/deployment.h"
#include "model/graph/quantize.h"

namespace dnv2::exporter {

// Returns TensorRT's calibration cache. `graph` is that of the ONNX file, without Q/DQ nodes.
std::string format_calibration_cache(const graph::Graph& graph, const graph::Ranges& ranges);

// Returns the ranges as JSON, in the format of TAO's --cal_json_file.
std::string format_range_json(const graph::Graph& graph, const graph::Ranges& ranges);

// Returns the static batch size if there is one, or else the engine's largest batch size.
int engine_batch_size(const Deployment& deployment, const EngineSettings& engine);

// Returns the path at which DeepStream saves the engine that it builds on GPU 0.
std::filesystem::path default_engine_file(const Deployment& deployment,
                                          const EngineSettings& engine);

}  // namespace dnv2::exporter
