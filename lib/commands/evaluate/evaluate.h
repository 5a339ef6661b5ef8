// The evaluate command.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "compute/device/backend.h"
#include "data/records/split.h"
#include "detect/detector/fitting.h"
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

// Reads a labelled folder as init would, and returns its validation images. If it has no such set,
// returns all its images, except any that the experiment has trained on.
std::vector<data::Frame> frames_in_folder(const spec::Experiment& experiment,
                                          const std::filesystem::path& data);

// Evaluates a model in fp32, however it was trained.
evaluation::Evaluation evaluate_model(const spec::Experiment& experiment,
                                      std::span<const data::Frame> frames, graph::Graph graph,
                                      const detect::Fitting& fitting, device::Backend& backend,
                                      int loader_threads);

// Scores a folder of KITTI detection files instead of a model.
evaluation::Evaluation evaluate_detections(const spec::Experiment& experiment,
                                           std::span<const data::Frame> frames,
                                           const std::filesystem::path& folder);

// Prints TAO's report and ours, and adds the figures to the status log. If that is written,
// report.html and suspects.csv go beside it.
void print_result(const spec::Experiment& experiment, const Result& result,
                  report::StatusLog& status);

}  // namespace dnv2::evaluate
