#include "data/loader/mosaic.h"

#include <array>

#include "base/random.h"

namespace dnv2::loader {

std::vector<Tile> draw_mosaic(std::uint64_t seed, Position position,
                              std::span<const std::size_t> order, Size input) {
  Random random(seed, RandomUse::kMosaic,
                {static_cast<std::uint64_t>(position.epoch), position.sample});
  const auto between = [&](int low, int high) {
    return static_cast<int>(random.integer(low, high));
  };
  const std::array xs = {0, between(input.width / 4, 3 * input.width / 4), input.width};
  const std::array ys = {0, between(input.height / 4, 3 * input.height / 4), input.height};
  const int own = between(0, kMosaicTiles - 1);

  std::vector<Tile> tiles;
  for (int index = 0; index < kMosaicTiles; ++index) {
    const int left = xs.at(index % 2);
    const int right = xs.at(index % 2 + 1);
    const int top = ys.at(index / 2);
    const int bottom = ys.at(index / 2 + 1);
    const std::size_t sample = index == own ? position.sample : random.bits();
    // The shifts keep the crop inside the input that the frame alone would have given.
    tiles.push_back({.frame = order[sample % order.size()],
                     .area = {1.0F * left, 1.0F * top, 1.0F * right, 1.0F * bottom},
                     .shift_x = between(-left, input.width - right),
                     .shift_y = between(-top, input.height - bottom)});
  }
  return tiles;
}

}  // namespace dnv2::loader
