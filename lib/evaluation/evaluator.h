// Runs a network over a set of frames, and scores what it finds.
#pragma once

#include <span>

#include "data/loader/loader.h"
#include "data/records/split.h"
#include "detect/detector/detector.h"
#include "evaluation/scores.h"

namespace dnv2::evaluation {

class Evaluator {
 public:
  // All three must outlive the evaluator. Device memory is taken here, so that a shortage shows
  // when a run starts and not at its first validation.
  Evaluator(const spec::Experiment& experiment, std::span<const data::Frame> frames,
            const runtime::Network& network, int threads, int rank = 0, int ranks = 1,
            std::span<std::byte> image_cache = {});

  // One pass over this rank's share, in frame order, with the network's current weights.
  Scores score(std::span<const device::ClassWeights> weights,
               const detect::Detector::Observer& observer);

 private:
  const spec::Experiment& experiment_;
  std::span<const data::Frame> frames_;
  device::Backend& backend_;
  loader::LoaderOptions loader_options_;
  detect::Detector detector_;
};

}  // namespace dnv2::evaluation
