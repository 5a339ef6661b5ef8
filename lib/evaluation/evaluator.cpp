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
                      .cache = image_cache} {
  if (experiment.augmentation.preprocessing.tiles) {
    tile_detector_.emplace(network, experiment.training.batch_size,
                           detect::postprocessing_for(experiment), image::Filter::kBilinear);
  } else {
    detector_.emplace(network, loader::footprint_of(experiment, frames, loader_options_).batch,
                      detect::postprocessing_for(experiment));
  }
}

Scores Evaluator::score(std::span<const device::ClassWeights> weights,
                        const detect::Detector::Observer& observer) {
  if (tile_detector_) return score_in_tiles(observer);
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
  detector_->run(next_batch, loader_options_.threads, observer);
  return scores;
}

Scores Evaluator::score_in_tiles(const detect::Detector::Observer& observer) {
  const auto first_of = [&](int rank) {
    return frames_.size() * rank / loader_options_.rank_count;
  };
  Scores scores;
  std::size_t next = first_of(loader_options_.rank);
  const auto next_image = [&]() -> std::optional<detect::ImageDetector::Image> {
    if (next == first_of(loader_options_.rank + 1)) return std::nullopt;
    const std::size_t index = next++;
    const image::ImageFile file = image_of(frames_[index], experiment_.augmentation.preprocessing);
    const auto own = std::make_shared<Scores>();
    const auto score_image = [this, index, own](detect::ImageDetector::Found found) {
      *own =
          score_found_objects(experiment_, frames_, index, found.objects, std::move(found.traces));
      own->frames.front().time = found.time;
    };
    const Size content =
        tiling_.content_of(file.size, experiment_.augmentation.preprocessing.output_size);
    return {{file.size, content, [file] { return image::read_rgb(file); }, score_image,
             [&scores, own] { scores.append(std::move(*own)); }}};
  };
  tile_detector_->run(next_image, loader_options_.threads, observer);
  return scores;
}

}  // namespace dnv2::evaluation
