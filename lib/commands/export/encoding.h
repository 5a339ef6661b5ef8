// The bytes of the ONNX file.
#pragma once

#include <string>

#include "commands/export/deployment.h"
#include "model/graph/quantize.h"

namespace dnv2::exporter {

// Returns the network in FP32 or FP16, without any quantisation from training.
std::string encode_float(const Request& request, const Deployment& deployment, bool is_half);

// Returns the network with Q/DQ nodes for these ranges.
std::string encode_qdq(const Request& request, const Deployment& deployment,
                       const graph::Ranges& ranges);

}  // namespace dnv2::exporter
