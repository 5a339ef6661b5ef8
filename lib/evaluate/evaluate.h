// The evaluate command. Both functions print TAO's report and ours, and add the figures to the
// status log.
#pragma once

#include <filesystem>

#include "dataset/split.h"
#include "device/backend.h"
#include "report/status_log.h"
#include "spec/experiment.h"

namespace dnv2::evaluate {

// In fp32, whatever the model was trained in.
void evaluate_model(const spec::Experiment& experiment, dataset::Split split,
                    const std::filesystem::path& model, device::Backend& backend,
                    int loader_threads, report::StatusLog& status);

// Scores a folder of KITTI detection files instead of a model.
void evaluate_detections(const spec::Experiment& experiment, dataset::Split split,
                         const std::filesystem::path& folder, report::StatusLog& status);

}  // namespace dnv2::evaluate
