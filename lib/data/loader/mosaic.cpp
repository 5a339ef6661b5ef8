#include "data/loader/mosaic.h"

#include <algorithm>
#include <cmath>

namespace dnv2::loader {
namespace {

struct Extent {
  float low = 0;
  float high = 0;
};

// The crop stays inside the input that the frame alone would have given. It holds the object, or as
// much of it as fits.
int shift_along(Extent tile, int side, std::optional<Extent> object, double place) {
  Extent room{-tile.low, side - tile.high};
  if (object) {
    room = {std::clamp(object->high - tile.high, room.low, room.high),
            std::clamp(object->low - tile.low, room.low, room.high)};
  }
  return static_cast<int>(std::lround(std::lerp(room.low, room.high, place)));
}

}  // namespace

std::array<int, 2> Tile::shift(Size input, const std::optional<Box>& object) const {
  const auto extent = [&](float Box::* low, float Box::* high) {
    return object ? std::optional(Extent{*object.*low, *object.*high}) : std::nullopt;
  };
  return {shift_along({area.x1, area.x2}, input.width, extent(&Box::x1, &Box::x2), across),
          shift_along({area.y1, area.y2}, input.height, extent(&Box::y1, &Box::y2), down)};
}

MosaicDrawer::MosaicDrawer(std::uint64_t seed, std::span<const data::Frame> frames,
                           std::span<const std::size_t> order, Size input)
    : seed_(seed), frames_(frames), order_(order), input_(input) {
  for (const std::size_t frame : order) {
    for (const LabelledBox& label : frames[frame].boxes) {
      frames_by_class_.resize(
          std::max<std::size_t>(frames_by_class_.size(), label.class_index + 1));
      std::vector<std::size_t>& with_class = frames_by_class_[label.class_index];
      if (with_class.empty() || with_class.back() != frame) with_class.push_back(frame);
    }
  }
  // The square root lifts a rare class, without showing its few frames as often as the others.
  double sum = 0;
  for (const auto& with_class : frames_by_class_) {
    summed_weights_.push_back(sum += std::sqrt(with_class.size()));
  }
}

std::vector<Tile> MosaicDrawer::draw(Position position) const {
  Random random(seed_, RandomUse::kMosaic,
                {static_cast<std::uint64_t>(position.epoch), position.sample});
  const auto cuts = [&](int side) {
    return std::array<float, 3>{0, static_cast<float>(random.integer(side / 4, 3 * side / 4)),
                                static_cast<float>(side)};
  };
  const std::array xs = cuts(input_.width);
  const std::array ys = cuts(input_.height);
  const auto own = random.integer(0, kMosaicTiles - 1);

  std::vector<Tile> tiles;
  for (int index = 0; index < kMosaicTiles; ++index) {
    const std::size_t sample = index == own ? position.sample : random.bits();
    tiles.push_back(
        {.frame = order_[sample % order_.size()],
         .area = {xs.at(index % 2), ys.at(index / 2), xs.at(index % 2 + 1), ys.at(index / 2 + 1)},
         .across = random.uniform(),
         .down = random.uniform()});
    if (random.chance(kFocusedTiles)) choose_focus(tiles.back(), index == own, random);
  }
  return tiles;
}

void MosaicDrawer::choose_focus(Tile& tile, bool is_own, Random& random) const {
  const auto any_of = [&](const auto& items) { return items[random.bits() % items.size()]; };
  std::optional<std::ptrdiff_t> wanted;
  if (!is_own && !summed_weights_.empty()) {
    const double drawn = random.uniform() * summed_weights_.back();
    wanted = std::ranges::upper_bound(summed_weights_, drawn) - summed_weights_.begin();
    tile.frame = any_of(frames_by_class_.at(*wanted));
  }
  std::vector<Box> objects;
  for (const auto& [class_index, box] : frames_[tile.frame].boxes) {
    if (class_index == wanted.value_or(class_index)) objects.push_back(box);
  }
  if (!objects.empty()) tile.focus = any_of(objects);
}

}  // namespace dnv2::loader
