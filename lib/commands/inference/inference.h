// The inference command.
#pragma once

#include "compute/device/backend.h"
#include "detect/detector/plan.h"

namespace dnv2::inference {

// Runs the model in fp32, and writes each image's outputs. `threads` read the next batch and write
// the last one meanwhile. A signal stops it between batches, with Interrupted.
void run_inference(const detect::Plan& plan, device::Backend& backend, int threads);

}  // namespace dnv2::inference
