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

// What follows TAO's report.
void add_to_report(const spec::Experiment& experiment, const evaluation::Evaluation& result,
                   const report::StatusLog& status) {
  log::print(report::format_scores(result.metrics));
  log::info("{}", report::where_thresholds_go(experiment));
  for (const evaluation::Diagnosis& diagnosis : result.diagnoses) evaluation::warn_about(diagnosis);
  if (!status.path().empty()) log::info("These figures are also in {}", status.path().string());
}

void suggest_inference(const std::filesystem::path& model, bool records_spec,
                       const data::Frame& frame) {
  const std::filesystem::path images = std::filesystem::path(frame.image_path).parent_path();
  std::vector<std::string> command = {"inference", "-m", model, "-i", images, "-r", "detections"};
  if (!records_spec) command.insert(command.end(), {"-e", "INFERENCE_SPEC"});
  report::suggest_next("see what it finds", command);
}

}  // namespace

void evaluate_model(const spec::Experiment& experiment, data::Split split, model_io::Model stored,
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
  const evaluation::Evaluation result =
      evaluation::summarize(experiment, evaluator.score(weights, observe));

  log::print(report::format_evaluation(result.metrics, result.cost, result.median_time));
  status.evaluated(result.metrics, result.cost);
  add_to_report(experiment, result, status);
  suggest_inference(model, records_spec, frames.front());
}

void evaluate_detections(const spec::Experiment& experiment, data::Split split,
                         const std::filesystem::path& folder, report::StatusLog& status) {
  const std::vector<data::Frame> frames =
      load_frames(experiment, split, data::ImageUse::kLabelsOnly);
  const auto detections = evaluation::read_detection_files(experiment, frames, folder);

  evaluation::Scores scores;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    scores.append(evaluation::score_detections(experiment, frames, i, detections[i]));
  }
  const evaluation::Evaluation result = evaluation::summarize(experiment, std::move(scores));

  log::print(report::format_evaluation(result.metrics, std::nullopt, std::nullopt));
  status.evaluated(result.metrics, std::nullopt);
  add_to_report(experiment, result, status);
}

}  // namespace dnv2::evaluate
