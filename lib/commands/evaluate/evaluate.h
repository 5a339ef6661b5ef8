// The evaluate command.
#pragma once

#include <filesystem>

#include "compute/device/backend.h"
#include "data/records/split.h"
#include "evaluation/scores.h"
#include "model/io/model_file.h"
#include "report/status_log.h"
#include "spec/experiment.h"

namespace dnv2::evaluate {

struct Result {
  evaluation::Evaluation evaluation;
  // The model file. Empty if detection files were scored, which gives no cost and no timing.
  std::filesystem::path model;
  bool model_records_spec = false;
  std::filesystem::path first_image;
};

// Evaluates a model in fp32, however it was trained. `stored` is the content of the file `model`.
Result evaluate_model(const spec::Experiment& experiment, data::Split split, model_io::Model stored,
                      const std::filesystem::path& model, device::Backend& backend,
                      int loader_threads, report::StatusLog& status);

// Scores a folder of KITTI detection files instead of a model.
Result evaluate_detections(const spec::Experiment& experiment, data::Split split,
                           const std::filesystem::path& folder);

// Prints TAO's report and ours, and adds the figures to the status log.
void print_result(const spec::Experiment& experiment, const Result& result,
                  report::StatusLog& status);

}  // namespace dnv2::evaluate
