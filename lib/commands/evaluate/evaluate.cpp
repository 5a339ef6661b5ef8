#include "commands/evaluate/evaluate.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "detect/targets/task_cost.h"
#include "evaluation/detection_files.h"
#include "evaluation/evaluator.h"
#include "report/progress_bar.h"

namespace dnv2::evaluate {

evaluation::Evaluation evaluate_model(const spec::Experiment& experiment,
                                      std::span<const data::Frame> frames, graph::Graph graph,
                                      const detect::Fitting& fitting, device::Backend& backend,
                                      int loader_threads) {
  const runtime::Network network(backend, std::move(graph), device::DataType::kFloat32);
  log::info("Evaluating on {}{}", backend.description(),
            experiment.augmentation.preprocessing.tiles ? ", in tiles" : "");
  evaluation::Evaluator evaluator(experiment, frames, network, loader_threads);
  evaluator.tile_as(fitting);

  catch_stop_signals();
  report::ImageCounter counter("Evaluated", frames.size(), "frames");
  const auto observe = [&](std::size_t frames_done) {
    if (const int signal = requested_stop()) throw Interrupted("Evaluation", signal);
    counter.set_done(frames_done);
    return true;
  };
  const auto weights =
      detect::class_weights(experiment, detect::initial_objective_weights(experiment));
  return evaluation::summarize(experiment, frames, evaluator.score(weights, observe));
}

evaluation::Evaluation evaluate_detections(const spec::Experiment& experiment,
                                           std::span<const data::Frame> frames,
                                           const std::filesystem::path& folder) {
  const auto detections = evaluation::read_detection_files(experiment, frames, folder);
  evaluation::Scores scores;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    scores.append(evaluation::score_found_objects(experiment, frames, i, detections[i]));
  }
  return evaluation::summarize(experiment, frames, std::move(scores));
}

}  // namespace dnv2::evaluate
