// Entropy calibration: runs a model on real images to find the INT8 ranges that lose the least.
#pragma once

#include "commands/export/deployment.h"
#include "compute/device/backend.h"
#include "model/graph/quantize.h"

namespace dnv2::exporter {

// Returns a range for each layer except the heads. Throws InputError if there are no images.
graph::Ranges calibrate(const graph::Graph& graph, const Calibration& settings,
                        const Deployment& deployment, device::Backend& backend);

}  // namespace dnv2::exporter
