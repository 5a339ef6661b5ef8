// The export command. docs/deploy.md describes what it writes.
#pragma once

#include "commands/export/request.h"
#include "compute/device/backend.h"
#include "report/status_log.h"

namespace dnv2::exporter {

// Writes nothing but a missing tensorfile until all has been checked and computed, and the model
// last, so that no failure stands in the way of the next attempt. The backend calibrates, and
// computes the sample's outputs.
void export_model(const Request& request, device::Backend& backend, report::StatusLog& status);

}  // namespace dnv2::exporter
