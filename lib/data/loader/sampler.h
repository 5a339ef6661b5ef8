// Which frames make up one rank's successive batches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/loader/loader.h"
#include "data/loader/sample_order.h"

namespace dnv2::loader {

struct Pick {
  std::size_t frame = 0;
  Position position;  // in training
};

class Sampler {
 public:
  Sampler(const spec::Experiment& experiment, std::span<const data::Frame> frames,
          const LoaderOptions& options);

  // The batches in a whole epoch, or in this rank's evaluation pass.
  int steps() const;

  // The next batch. In evaluation the last may be short, and those after it are empty.
  std::vector<Pick> next();

  // Where the batch after that starts.
  Position position() const { return position_; }

 private:
  std::size_t share_start(int rank) const { return frame_count_ * rank / options_.rank_count; }
  std::vector<Pick> next_for_training();
  std::vector<Pick> next_for_evaluation();
  void move_to(Position position);

  std::uint64_t seed_;
  std::size_t frame_count_;
  std::vector<std::vector<std::size_t>> even_sources_;  // their frames, if they are drawn evenly
  LoaderOptions options_;
  Position position_;
  std::vector<std::size_t> order_;  // of the current epoch
};

}  // namespace dnv2::loader
