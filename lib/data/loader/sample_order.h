// Which frame each position of a training run holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/geometry.h"

namespace dnv2::loader {

// A place in a training run.
struct Position {
  int epoch = 0;           // from 0
  std::size_t sample = 0;  // how many samples all ranks together consumed before it, in this epoch

  bool operator==(const Position&) const = default;
};

// A shuffle of the frame indices. Sample s of the epoch is frame order[s % frame_count].
std::vector<std::size_t> epoch_order(std::uint64_t seed, int epoch, std::size_t frame_count);

// The same for sampling_mode UNIFORM: as many samples as there are frames, in equal shares from the
// sources. Each source goes through one shuffle of its frames after another, across the epochs.
// A source is the indices of its frames, and is not empty.
std::vector<std::size_t> even_epoch_order(std::uint64_t seed, int epoch,
                                          std::span<const std::vector<std::size_t>> sources);

constexpr int steps_per_epoch(std::size_t frame_count, int batch_size, int rank_count) {
  return static_cast<int>(divide_up<std::size_t>(frame_count, batch_size * rank_count));
}

}  // namespace dnv2::loader
