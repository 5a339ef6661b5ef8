// Chooses the frames of each of one rank's batches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "data/loader/loader.h"
#include "data/loader/mosaic.h"
#include "data/loader/sample_order.h"

namespace dnv2::loader {

struct Pick {
  std::size_t frame = 0;
  Position position;        // the sample's place in the run; set only in training
  std::vector<Tile> tiles;  // the frame over the whole input, or else the four of a mosaic
};

class Sampler {
 public:
  // `frames` must outlive the sampler.
  Sampler(const spec::Experiment& experiment, std::span<const data::Frame> frames,
          const LoaderOptions& options);

  // Returns the number of batches in an epoch, or in this rank's evaluation pass.
  int steps() const;

  // Returns the next batch's frames. Evaluation's last batch may be short; later ones are empty.
  std::vector<Pick> next();

  // Returns the position at which the next batch starts.
  Position position() const { return position_; }

 private:
  std::size_t range_start(int rank) const { return frames_.size() * rank / options_.rank_count; }
  std::vector<Pick> next_for_training();
  std::vector<Pick> next_for_evaluation();
  Pick whole(std::size_t frame, Position position = {}) const;
  void move_to(Position position);

  std::uint64_t seed_;
  std::span<const data::Frame> frames_;
  Size input_;
  int mosaic_epochs_;
  std::vector<std::vector<std::size_t>> even_sources_;  // frames by source, for UNIFORM sampling
  LoaderOptions options_;
  Position position_;
  std::vector<std::size_t> order_;         // the current epoch's frame order
  std::unique_ptr<MosaicDrawer> mosaics_;  // null in an epoch of whole frames
};

}  // namespace dnv2::loader
