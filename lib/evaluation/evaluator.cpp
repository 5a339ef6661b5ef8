#include "evaluation/evaluator.h"

#include <future>
#include <utility>

#include "base/worker_pool.h"
#include "detect/boxes/clustering.h"
#include "detect/targets/task_cost.h"

namespace dnv2::evaluation {

Evaluator::Evaluator(const spec::Experiment& experiment, std::span<const data::Frame> frames,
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

Scores Evaluator::score_frame(const PredictedFrame& predicted,
                              std::span<const device::ClassWeights> weights) const {
  std::vector<detect::Trace> traces(experiment_.classes.size());
  const auto detections = detect::find_detections(experiment_, predicted.predictions, traces);
  Scores scores =
      score_detections(experiment_, frames_, predicted.frame, detections, std::move(traces));
  scores.frames.front().cost = detect::task_cost(experiment_.training.loss, predicted.predictions,
                                                 predicted.targets, weights);
  scores.frames.front().time = predicted.time;
  return scores;
}

const loader::Batch& Evaluator::start_batch(loader::Loader& loader) {
  const loader::Batch& batch = loader.next();
  predictor_.start({batch.pixels, batch.warps});
  return batch;
}

std::vector<Evaluator::PredictedFrame> Evaluator::finish_batch(const loader::Batch& batch,
                                                               Stopwatch& since_last) {
  std::vector<device::Predictions> predictions = predictor_.finish();
  const Seconds time = since_last.lap() / predictions.size();
  std::vector<PredictedFrame> frames;
  for (std::size_t image = 0; image < batch.samples.size(); ++image) {
    const std::span<const device::CellTarget> targets = batch.targets_of(image);
    frames.push_back({batch.samples[image].frame,
                      std::move(predictions[image]),
                      {targets.begin(), targets.end()},
                      time});
  }
  return frames;
}

// Each batch is queued before the one before it is collected, so the device never idles. Workers
// score the collected one meanwhile.
Scores Evaluator::score(std::span<const device::ClassWeights> weights, const Observer& observer) {
  loader::Loader loader(experiment_, frames_, backend_, loader_options_);
  Scores scores;
  std::vector<Scores> of_batch;
  std::vector<std::future<void>> scoring;
  const auto await_scores = [&] {
    for (std::future<void>& task : std::exchange(scoring, {})) task.get();
    for (Scores& frame : std::exchange(of_batch, {})) scores.append(std::move(frame));
  };
  WorkerPool workers(loader_options_.threads);

  Stopwatch stopwatch;
  bool goes_on = true;
  const loader::Batch* batch = loader.steps() > 0 ? &start_batch(loader) : nullptr;
  for (int started = 1; batch; ++started) {
    const loader::Batch* next =
        goes_on && started < loader.steps() ? &start_batch(loader) : nullptr;
    std::vector<PredictedFrame> frames = finish_batch(*std::exchange(batch, next), stopwatch);

    await_scores();
    of_batch.resize(frames.size());
    for (std::size_t image = 0; image < frames.size(); ++image) {
      scoring.push_back(workers.submit(std::packaged_task<void()>(
          [this, weights, &score = of_batch[image], frame = std::move(frames[image])] {
            score = score_frame(frame, weights);
          })));
    }
    goes_on = goes_on && observer(scores.frames.size() + of_batch.size());
    stopwatch.lap();
  }
  await_scores();
  return scores;
}

}  // namespace dnv2::evaluation
