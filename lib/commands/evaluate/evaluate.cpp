#include "commands/evaluate/evaluate.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "data/loader/boxes.h"
#include "detect/detector/model_loading.h"
#include "detect/targets/task_cost.h"
#include "evaluation/detection_files.h"
#include "evaluation/evaluator.h"
#include "report/next_step.h"
#include "report/score_table.h"
#include "report/text.h"

namespace dnv2::evaluate {
namespace {

constexpr Seconds kProgressPeriod{5};

std::vector<data::Frame> load_frames(const spec::Experiment& experiment, data::Split split,
                                     data::ImageUse use) {
  std::vector<data::Frame> frames = data::load_split(experiment, split, use);
  loader::warn_about_lost_boxes(experiment, frames, split);
  return frames;
}

}  // namespace

Result evaluate_model(const spec::Experiment& experiment, data::Split split, model_io::Model stored,
                      const std::filesystem::path& model, device::Backend& backend,
                      int loader_threads, report::StatusLog& status) {
  detect::warn_about_recipe(stored, experiment);
  const bool records_spec = !stored.metadata.spec_text.empty();
  const runtime::Network network(backend,
                                 detect::fit_to_experiment(std::move(stored), model, experiment),
                                 device::DataType::kFloat32);
  log::print(report::format_layers(network.graph()));
  status.model_constructed(network.graph(), model);

  const std::vector<data::Frame> frames = load_frames(experiment, split, data::ImageUse::kPixels);
  log::info("Evaluating on {}", backend.description());
  evaluation::Evaluator evaluator(experiment, frames, network, loader_threads);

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
  const auto weights =
      detect::class_weights(experiment, detect::initial_objective_weights(experiment));
  return {evaluation::summarize(experiment, evaluator.score(weights, observe)), model, records_spec,
          frames.front().image_path};
}

Result evaluate_detections(const spec::Experiment& experiment, data::Split split,
                           const std::filesystem::path& folder) {
  const std::vector<data::Frame> frames =
      load_frames(experiment, split, data::ImageUse::kLabelsOnly);
  const auto detections = evaluation::read_detection_files(experiment, frames, folder);

  evaluation::Scores scores;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    scores.append(evaluation::score_detections(experiment, frames, i, detections[i]));
  }
  return {evaluation::summarize(experiment, std::move(scores))};
}

void print_result(const spec::Experiment& experiment, const Result& result,
                  report::StatusLog& status) {
  const evaluation::Evaluation& figures = result.evaluation;
  const bool has_model = !result.model.empty();
  const auto cost = has_model ? std::optional(figures.cost) : std::nullopt;
  const auto time = has_model ? std::optional(figures.median_time) : std::nullopt;
  log::print(report::format_evaluation(figures.metrics, cost, time));
  status.evaluated(figures.metrics, cost);

  log::print(report::format_scores(figures.metrics));
  log::info("{}", report::where_thresholds_go(experiment));
  for (const evaluation::Diagnosis& diagnosis : figures.diagnoses) warn_about(diagnosis);
  if (!status.path().empty()) log::info("These figures are also in {}", status.path().string());
  if (!has_model) return;

  std::vector<std::string> command = {
      "inference", "-m", result.model, "-i", result.first_image.parent_path(), "-r", "detections"};
  if (!result.model_records_spec) command.insert(command.end(), {"-e", "INFERENCE_SPEC"});
  report::suggest_next("see what it finds", command);
}

}  // namespace dnv2::evaluate
