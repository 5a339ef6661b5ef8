// Finds INT8 ranges for a model that has not learnt them, by running it on real images.
#pragma once

#include "commands/export/deployment.h"
#include "compute/device/backend.h"
#include "model/graph/quantize.h"

namespace dnv2::exporter {

// A range for each layer of `graph` but the heads. Throws InputError if there are no images.
graph::Ranges calibrate(const graph::Graph& graph, const Calibration& settings,
                        const Deployment& deployment, device::Backend& backend);

}  // namespace dnv2::exporter
