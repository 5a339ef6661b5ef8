// The export command. docs/deploy.md describes what it writes.
#pragma once

#include "commands/export/request.h"
#include "compute/device/backend.h"
#include "report/status_log.h"

namespace dnv2::exporter {

// Exports a model. Writes nothing but a missing tensorfile until all is checked and computed, and
// writes the model last, so that a failure never blocks a retry. `backend` runs calibration and
// computes the sample's outputs.
void export_model(const Request& request, device::Backend& backend, report::StatusLog& status);

}  // namespace dnv2::exporter
