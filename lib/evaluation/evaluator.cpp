#include "evaluation/evaluator.h"

#include <memory>
#include <utility>

#include "detect/targets/image_targets.h"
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
      detector_(network, loader::footprint_of(experiment, frames, loader_options_).batch,
                detect::postprocessing_for(experiment)) {}

Scores Evaluator::score(std::span<const device::ClassWeights> weights,
                        const detect::Detector::Observer& observer) {
  // The loader reuses a batch's memory before the batch is scored, so its targets are copied.
  struct Pending {
    std::size_t frame = 0;
    detect::ImageTargets targets;
    Scores scores;
  };
  loader::Loader loader(experiment_, frames_, backend_, loader_options_);
  Scores scores;
  int started = 0;
  const auto next_batch = [&]() -> std::optional<detect::Detector::Batch> {
    if (started++ == loader.steps()) return std::nullopt;
    const loader::Batch& batch = loader.next();
    const auto pending = std::make_shared<std::vector<Pending>>();
    for (std::size_t image = 0; image < batch.samples.size(); ++image) {
      pending->push_back(
          {batch.samples[image].frame, detect::ImageTargets(batch.labels_of(image))});
    }
    const auto score_image = [this, weights, pending](std::size_t image,
                                                      detect::Detector::Result found) {
      auto& [frame, targets, own] = (*pending)[image];
      own =
          score_detections(experiment_, frames_, frame, found.detections, std::move(found.traces));
      own.frames.front().cost =
          detect::task_cost(experiment_.training.loss, found.predictions,
                            targets.given(experiment_, found.predictions), weights);
      own.frames.front().time = found.time;
    };
    const auto append = [&scores, pending] {
      for (Pending& image : *pending) scores.append(std::move(image.scores));
    };
    return {{batch.images, pending->size(), score_image, append}};
  };
  detector_.run(next_batch, loader_options_.threads, observer);
  return scores;
}

}  // namespace dnv2::evaluation
