#include "evaluate/evaluator.h"

#include <future>
#include <utility>

#include "detect/clustering.h"
#include "evaluate/task_cost.h"
#include "loader/worker_pool.h"

namespace dnv2::evaluate {

Evaluator::Evaluator(const spec::Experiment& experiment, std::span<const dataset::Frame> frames,
                     const runtime::Network& network, int threads, int rank, int ranks,
                     std::span<std::byte> image_cache)
    : experiment_(experiment),
      frames_(frames),
      backend_(network.backend()),
      loader_options_{.mode = loader::Mode::kEvaluation,
                      .batch_size = experiment.training.batch_size,
                      .grid = network.graph().grid(),
                      .threads = threads,
                      .rank = rank,
                      .rank_count = ranks,
                      .cache = image_cache},
      predictor_(network,
                 {loader_options_.batch_size,
                  loader::footprint_of(experiment, frames, loader_options_).max_pixel_bytes}) {}

Scores Evaluator::score_frame(const loader::Batch& batch, std::size_t image,
                              const detect::Predictions& predictions,
                              std::span<const device::ClassWeights> weights) const {
  std::vector<detect::Trace> traces(experiment_.classes.size());
  const auto detections = detect::find_detections(experiment_, predictions, traces);
  Scores scores = score_detections(experiment_, frames_, batch.samples[image].frame, detections,
                                   std::move(traces));
  scores.frames.front().cost =
      task_cost(experiment_.training.loss, predictions, batch.targets_of(image), weights);
  return scores;
}

// Workers score one batch while the device computes the next.
Scores Evaluator::score(std::span<const device::ClassWeights> weights, const Observer& observer) {
  loader::Loader loader(experiment_, frames_, backend_, loader_options_);
  Scores scores;
  std::vector<Scores> of_batch;
  std::vector<std::future<void>> scoring;
  const auto await_scores = [&] {
    for (std::future<void>& task : std::exchange(scoring, {})) task.get();
    for (Scores& frame : std::exchange(of_batch, {})) scores.append(std::move(frame));
  };
  loader::WorkerPool workers(loader_options_.threads);

  for (int step = 0; step < loader.steps(); ++step) {
    const Stopwatch stopwatch;
    const loader::Batch& batch = loader.next();
    std::vector<detect::Predictions> predictions = predictor_.predict({batch.pixels, batch.warps});
    const Seconds time = stopwatch.elapsed() / predictions.size();

    await_scores();
    of_batch.resize(batch.samples.size());
    for (std::size_t image = 0; image < batch.samples.size(); ++image) {
      scoring.push_back(workers.submit(std::packaged_task<void()>(
          [=, this, &batch, &score = of_batch[image], own = std::move(predictions[image])] {
            score = score_frame(batch, image, own, weights);
            score.frames.front().time = time;
          })));
    }
    if (!observer(scores.frames.size() + of_batch.size())) break;
  }
  await_scores();
  return scores;
}

}  // namespace dnv2::evaluate
