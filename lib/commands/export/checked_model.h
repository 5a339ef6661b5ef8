// Makes the ONNX file in the precision that was asked for, and proves that it works.
#pragma once

#include <optional>
#include <string>

#include "commands/export/deployment.h"
#include "commands/export/self_check.h"
#include "model/graph/quantize.h"

namespace dnv2::exporter {

struct CheckedModel {
  std::string onnx;
  graph::Ranges ranges;  // the INT8 ranges; empty if no flag asks for them
  bool is_calibrated = false;
  std::optional<Verdict> verdict;  // absent if there were no images to check it on
};

// Also measures the thresholds that the deployment's metadata lacks. Throws InputError, with the
// cause and the remedy, if the export loses too much.
CheckedModel make_checked_model(const Request& request, Deployment& deployment,
                                device::Backend& backend, report::StatusLog& status);

}  // namespace dnv2::exporter
