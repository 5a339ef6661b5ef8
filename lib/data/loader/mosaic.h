// Mosaics: a point cuts the network's input in four, and each part shows a crop of another frame.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/geometry.h"
#include "base/random.h"
#include "data/loader/sample_order.h"
#include "data/records/split.h"

namespace dnv2::loader {

inline constexpr int kMosaicTiles = 4;
// The share of crops that are placed on an object. The others keep the background from being
// forgotten.
inline constexpr double kFocusedTiles = 0.75;

// One frame's part of the network's input.
struct Tile {
  std::size_t frame = 0;
  Box area;  // in whole pixels
  // Where the crop lies within the room that it has, from 0 to 1 along each axis.
  double across = 0;
  double down = 0;
  std::optional<Box> focus;  // an object that the crop should show, in pixels of the frame

  // Returns the shift by which pixel (x, y) of the input shows pixel (x + shift[0], y + shift[1])
  // of the augmented frame. `object` is where the focus lies in that frame.
  std::array<int, 2> shift(Size input, const std::optional<Box>& object) const;
};

// Draws the mosaics of one epoch. Most crops are placed on an object, and rare classes are shown
// more often than they occur, so that a step has more to learn from than background.
class MosaicDrawer {
 public:
  // `order` is the epoch's order of `frames`. Both must outlive this object.
  MosaicDrawer(std::uint64_t seed, std::span<const data::Frame> frames,
               std::span<const std::size_t> order, Size input);

  // Returns a sample's four tiles, row by row. One shows the sample's own frame. The result depends
  // only on the position and on the constructor's arguments.
  std::vector<Tile> draw(Position position) const;

 private:
  // Chooses the tile's focus. Unless the tile `is_own`, it chooses a frame for it too.
  void choose_focus(Tile& tile, bool is_own, Random& random) const;

  std::uint64_t seed_;
  std::span<const data::Frame> frames_;
  std::span<const std::size_t> order_;
  Size input_;
  std::vector<std::vector<std::size_t>> frames_by_class_;
  std::vector<double> summed_weights_;  // of the classes up to and including each
};

}  // namespace dnv2::loader
