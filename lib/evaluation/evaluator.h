// Runs a network over a set of frames, and scores what it finds.
#pragma once

#include <functional>
#include <span>

#include "compute/runtime/predictor.h"
#include "data/loader/loader.h"
#include "data/records/split.h"
#include "evaluation/scores.h"

namespace dnv2::evaluation {

class Evaluator {
 public:
  // Told how many frames are done after each batch. False ends the pass with the batch
  // that is already under way.
  using Observer = std::function<bool(std::size_t frames_done)>;

  // All three must outlive the evaluator. Device memory is taken here, so that a shortage shows
  // when a run starts and not at its first validation.
  Evaluator(const spec::Experiment& experiment, std::span<const data::Frame> frames,
            const runtime::Network& network, int threads, int rank = 0, int ranks = 1,
            std::span<std::byte> image_cache = {});

  // One pass over this rank's share, in frame order, with the network's current weights.
  Scores score(std::span<const device::ClassWeights> weights, const Observer& observer);

 private:
  // It has its own copy of the targets, since the loader reuses its batch before it is scored.
  struct PredictedFrame {
    std::size_t frame = 0;
    device::Predictions predictions;
    std::vector<device::CellTarget> targets;
    Seconds time{};
  };

  const loader::Batch& start_batch(loader::Loader& loader);
  std::vector<PredictedFrame> finish_batch(const loader::Batch& batch, Stopwatch& since_last);
  Scores score_frame(const PredictedFrame& predicted,
                     std::span<const device::ClassWeights> weights) const;

  const spec::Experiment& experiment_;
  std::span<const data::Frame> frames_;
  device::Backend& backend_;
  loader::LoaderOptions loader_options_;
  runtime::Predictor predictor_;
};

}  // namespace dnv2::evaluation
