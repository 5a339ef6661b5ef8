#include "evaluate/evaluate.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "evaluate/detection_files.h"
#include "evaluate/evaluator.h"
#include "evaluate/task_cost.h"
#include "evaluate/trained_model.h"
#include "loader/boxes.h"
#include "report/next_step.h"
#include "report/text.h"

namespace dnv2::evaluate {
namespace {

constexpr Seconds kProgressPeriod{5};

std::vector<dataset::Frame> load_frames(const spec::Experiment& experiment, dataset::Split split,
                                        dataset::ImageUse use) {
  std::vector<dataset::Frame> frames = dataset::load_split(experiment, split, use);
  loader::warn_about_lost_boxes(experiment, frames, split);
  return frames;
}

void name_status_file(const report::StatusLog& status) {
  if (!status.path().empty()) log::info("These figures are also in {}", status.path().string());
}

void suggest_inference(const std::filesystem::path& model, bool records_spec,
                       const dataset::Frame& frame) {
  const std::filesystem::path images = std::filesystem::path(frame.image_path).parent_path();
  std::vector<std::string> command = {"inference", "-m", model, "-i", images, "-r", "detections"};
  if (!records_spec) command.insert(command.end(), {"-e", "INFERENCE_SPEC"});
  report::suggest_next("see what it finds", command);
}

}  // namespace

void evaluate_model(const spec::Experiment& experiment, dataset::Split split,
                    const std::filesystem::path& model, device::Backend& backend,
                    int loader_threads, report::StatusLog& status) {
  model_io::Model stored = model_io::read_model(model);
  const bool records_spec = !stored.metadata.spec_text.empty();
  const runtime::Network network(backend, fit_to_experiment(std::move(stored), model, experiment),
                                 device::DataType::kFloat32);
  log::print(report::format_layers(network.graph()));
  status.model_constructed(network.graph(), model);

  const std::vector<dataset::Frame> frames =
      load_frames(experiment, split, dataset::ImageUse::kPixels);
  log::info("Evaluating on {}", backend.description());
  Evaluator evaluator(experiment, frames, network, loader_threads);

  catch_stop_signals();
  Stopwatch since_progress;
  const auto observe = [&](std::size_t frames_done) {
    if (const int signal = requested_stop()) throw Interrupted("Evaluation", signal);
    if (since_progress.elapsed() >= kProgressPeriod) {
      since_progress.lap();
      log::info("Evaluated {} of {} frames", frames_done, frames.size());
    }
    return true;
  };
  const auto weights = class_weights(experiment, initial_objective_weights(experiment));
  const Evaluation result = summarize(experiment, evaluator.score(weights, observe));

  log::print(report::format_evaluation(result.metrics, result.cost, result.median_time));
  status.evaluated(result.metrics, result.cost);
  name_status_file(status);
  suggest_inference(model, records_spec, frames.front());
}

void evaluate_detections(const spec::Experiment& experiment, dataset::Split split,
                         const std::filesystem::path& folder, report::StatusLog& status) {
  const std::vector<dataset::Frame> frames =
      load_frames(experiment, split, dataset::ImageUse::kLabelsOnly);
  const auto detections = read_detection_files(experiment, frames, folder);

  std::vector<detect::FrameMatches> matches;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const auto labels = loader::network_labels(experiment.augmentation.preprocessing, frames[i]);
    matches.push_back(detect::match_frame(experiment, labels, detections[i]));
  }
  const detect::Metrics metrics = detect::compute_metrics(experiment, matches);

  log::print(report::format_evaluation(metrics, std::nullopt, std::nullopt));
  status.evaluated(metrics, std::nullopt);
  name_status_file(status);
}

}  // namespace dnv2::evaluate
