// Runs a network over a set of frames, and scores what it finds.
#pragma once

#include <optional>
#include <span>

#include "data/loader/loader.h"
#include "data/records/split.h"
#include "detect/detector/detector.h"
#include "detect/detector/fitting.h"
#include "detect/detector/image_detector.h"
#include "evaluation/scores.h"

namespace dnv2::evaluation {

class Evaluator {
 public:
  // The experiment, frames and network must outlive the evaluator. Allocates device memory now, so
  // that a shortage is reported when a run starts and not at its first validation.
  Evaluator(const spec::Experiment& experiment, std::span<const data::Frame> frames,
            const runtime::Network& network, int threads, int rank = 0, int ranks = 1,
            std::span<std::byte> image_cache = {});

  // Has tiles cut at the scale that a trained model knows, instead of each frame's own.
  void tile_as(const detect::Fitting& model) { tiling_ = model.tiling(); }

  // Scores this rank's part of the frames, in frame order, with the network's current weights.
  Scores score(std::span<const device::ClassWeights> weights,
               const detect::Detector::Observer& observer);

 private:
  Scores score_in_tiles(const detect::Detector::Observer& observer);

  const spec::Experiment& experiment_;
  std::span<const data::Frame> frames_;
  device::Backend& backend_;
  loader::LoaderOptions loader_options_;
  // Only one is set, by whether the frames are seen in tiles.
  std::optional<detect::Detector> detector_;
  std::optional<detect::ImageDetector> tile_detector_;
  detect::Fitting tiling_ = detect::Fitting().tiling();
};

}  // namespace dnv2::evaluation
