#include "evaluate/evaluator.h"

#include <algorithm>
#include <future>
#include <utility>

#include "detect/clustering.h"
#include "evaluate/task_cost.h"
#include "loader/worker_pool.h"

namespace dnv2::evaluate {

Evaluation summarize(const spec::Experiment& experiment, std::vector<FrameScore> scores) {
  std::vector<detect::FrameMatches> matches;
  double cost = 0;
  for (FrameScore& score : scores) {
    matches.push_back(std::move(score.matches));
    cost += score.cost;
  }
  const auto middle = scores.begin() + std::ssize(scores) / 2;
  std::ranges::nth_element(scores, middle, {}, &FrameScore::time);
  return {detect::compute_metrics(experiment, matches), cost / scores.size(), middle->time};
}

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

FrameScore Evaluator::score_frame(const loader::Batch& batch, std::size_t image,
                                  const detect::Predictions& predictions,
                                  std::span<const device::ClassWeights> weights) const {
  const auto detections = detect::find_detections(experiment_, predictions);
  return {detect::match_frame(experiment_, batch.samples[image].boxes, detections),
          task_cost(experiment_.training.loss, predictions, batch.targets_of(image), weights)};
}

// Workers score one batch while the device computes the next.
std::vector<FrameScore> Evaluator::score(std::span<const device::ClassWeights> weights,
                                         const Observer& observer) {
  loader::Loader loader(experiment_, frames_, backend_, loader_options_);
  std::vector<FrameScore> scores;
  std::vector<std::future<void>> scoring;
  const auto await_scores = [&] {
    for (std::future<void>& task : std::exchange(scoring, {})) task.get();
  };
  loader::WorkerPool workers(loader_options_.threads);

  for (int step = 0; step < loader.steps(); ++step) {
    const Stopwatch stopwatch;
    const loader::Batch& batch = loader.next();
    std::vector<detect::Predictions> predictions = predictor_.predict({batch.pixels, batch.warps});
    const Seconds time = stopwatch.elapsed() / predictions.size();

    await_scores();
    const std::size_t first = scores.size();
    scores.resize(first + batch.samples.size());
    for (std::size_t image = 0; image < batch.samples.size(); ++image) {
      scoring.push_back(workers.submit(std::packaged_task<void()>(
          [=, this, &batch, &score = scores[first + image], own = std::move(predictions[image])] {
            score = score_frame(batch, image, own, weights);
            score.time = time;
          })));
    }
    if (!observer(scores.size())) break;
  }
  await_scores();
  return scores;
}

}  // namespace dnv2::evaluate
