// The evaluate command. Both functions print TAO's report and ours, and add the figures to the
// status log.
#pragma once

#include <filesystem>

#include "compute/device/backend.h"
#include "data/records/split.h"
#include "model/io/model_file.h"
#include "report/status_log.h"
#include "spec/experiment.h"

namespace dnv2::evaluate {

// In fp32, whatever the model was trained in. `stored` is the content of the file `model`.
void evaluate_model(const spec::Experiment& experiment, data::Split split, model_io::Model stored,
                    const std::filesystem::path& model, device::Backend& backend,
                    int loader_threads, report::StatusLog& status);

// Scores a folder of KITTI detection files instead of a model.
void evaluate_detections(const spec::Experiment& experiment, data::Split split,
                         const std::filesystem::path& folder, report::StatusLog& status);

}  // namespace dnv2::evaluate
