// Mosaics: a point cuts the network's input in four, and each part shows a crop of another frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/geometry.h"
#include "data/loader/sample_order.h"

namespace dnv2::loader {

inline constexpr int kMosaicTiles = 4;

// One frame's part of the network's input.
struct Tile {
  std::size_t frame = 0;
  Box area;  // in whole pixels
  // Pixel (x, y) of the input shows pixel (x + shift_x, y + shift_y) of the augmented frame.
  int shift_x = 0;
  int shift_y = 0;

  bool operator==(const Tile&) const = default;
};

// Returns a sample's four tiles, row by row. One shows the sample's own frame, and the others show
// frames from anywhere in the epoch's `order`. The result depends only on the arguments.
std::vector<Tile> draw_mosaic(std::uint64_t seed, Position position,
                              std::span<const std::size_t> order, Size input);

}  // namespace dnv2::loader
