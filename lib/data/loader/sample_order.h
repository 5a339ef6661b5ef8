// The order in which a training run visits the frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/geometry.h"

namespace dnv2::loader {

// A place in a training run.
struct Position {
  int epoch = 0;           // the epoch, counting from 0
  std::size_t sample = 0;  // the samples that all ranks together have consumed so far in the epoch

  bool operator==(const Position&) const = default;
};

// Returns an epoch's shuffled frame indices. Sample s is frame order[s % frame_count].
std::vector<std::size_t> epoch_order(std::uint64_t seed, int epoch, std::size_t frame_count);

// Returns an epoch's order for sampling_mode UNIFORM: as many samples as there are frames, drawn
// equally from the sources. Each source is a non-empty list of frame indices, and is reshuffled
// whenever it runs out, regardless of epoch boundaries.
std::vector<std::size_t> even_epoch_order(std::uint64_t seed, int epoch,
                                          std::span<const std::vector<std::size_t>> sources);

constexpr int steps_per_epoch(std::size_t frame_count, int batch_size, int rank_count) {
  return static_cast<int>(divide_up<std::size_t>(frame_count, batch_size * rank_count));
}

}  // namespace dnv2::loader
