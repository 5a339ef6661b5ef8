#include "data/loader/composer.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "data/loader/boxes.h"

namespace dnv2::loader {

Composer::Composer(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                   const LoaderOptions& options)
    : augmentation_(experiment.augmentation),
      seed_(experiment.random_seed),
      frames_(frames),
      augments_(options.mode == Mode::kTraining),
      canvas_(canvas_size(augmentation_.preprocessing, frames)),
      images_(frames, augmentation_.preprocessing, options.cache),
      masker_(experiment, options.grid) {}

std::size_t Composer::pixel_bytes_of(const Pick& pick) const {
  std::size_t bytes = 0;
  for (const Tile& tile : pick.tiles)
    bytes += batched_bytes(augmentation_.preprocessing, frames_[tile.frame]);
  return bytes;
}

Composition Composer::compose(const Pick& pick, std::span<std::uint8_t> pixels,
                              std::size_t offset) const {
  const bool is_mosaic = pick.tiles.size() > 1;
  Composition result{.sample = {.frame = pick.frame}};
  for (int index = 0; index < std::ssize(pick.tiles); ++index) {
    Tile tile = pick.tiles[index];
    const std::size_t bytes = batched_bytes(augmentation_.preprocessing, frames_[tile.frame]);
    std::optional<Crop> crop;
    if (augmentation_.preprocessing.tiles) {
      crop = crop_for(pick, index);
      if (tile.focus) tile.focus = tile.focus->moved_by(-crop->region.left, -crop->region.top);
      images_.read(tile.frame, crop->region, pixels.subspan(offset, bytes));
    } else {
      images_.read(tile.frame, pixels.subspan(offset, bytes));
    }
    const data::Frame& frame = crop ? crop->part : frames_[tile.frame];

    device::ImageWarp& warp = index == 0 ? result.warp : result.mosaic.others.at(index - 1);
    warp = warp_of(
        tile, frame.size,
        augments_ ? draw_augmentation(augmentation_, seed_, pick.position, index) : Draws{});
    // The labels are in pixels of the original image, so they are moved before `stored` changes.
    add_labels(tile, frame, warp, is_mosaic, result.sample);
    warp.stored = stored_size(augmentation_.preprocessing, frame);
    warp.offset = offset;
    offset += bytes;
  }
  result.warp.noise = draw_noise(seed_, pick.position);
  if (is_mosaic) {
    result.mosaic.x = static_cast<int>(pick.tiles.back().area.x1);
    result.mosaic.y = static_cast<int>(pick.tiles.back().area.y1);
  }
  return result;
}

Composition Composer::blank(std::span<std::uint8_t> pixels, std::size_t offset) const {
  constexpr Size kPixel{1, 1};
  std::ranges::fill(pixels.subspan(offset, augmentation_.preprocessing.channels), 0);
  return {{.offset = offset, .stored = kPixel, .content = kPixel, .canvas = canvas_}};
}

Crop Composer::crop_for(const Pick& pick, int index) const {
  const Tile& tile = pick.tiles[index];
  const data::Frame& frame = frames_[tile.frame];
  Random random(seed_, RandomUse::kCrop,
                {static_cast<std::uint64_t>(pick.position.epoch), pick.position.sample, tile.frame,
                 static_cast<std::uint64_t>(index)});
  const bool is_mosaic = pick.tiles.size() > 1;
  return draw_crop(frame, augmentation_.preprocessing.output_size,
                   is_mosaic ? tile.focus : draw_focus(frame, random), random);
}

device::ImageWarp Composer::warp_of(const Tile& tile, Size frame, Draws draws) const {
  const auto warp = [&] { return make_warp(augmentation_, frame, canvas_, draws); };
  std::optional<Box> object;
  if (tile.focus) object = to_network(warp(), *tile.focus);
  const auto [across, down] = tile.shift(augmentation_.preprocessing.output_size, object);
  draws.shift_x = across;
  draws.shift_y = down;
  return warp();
}

void Composer::add_labels(const Tile& tile, const data::Frame& frame, const device::ImageWarp& warp,
                          bool is_mosaic, Sample& sample) const {
  const spec::Preprocessing& preprocessing = augmentation_.preprocessing;
  const std::vector<LabelledBox> labels =
      is_mosaic ? tile_labels(preprocessing, warp, frame.boxes, tile.area)
                : network_labels(preprocessing, warp, frame.boxes);
  const auto warped = [&](auto boxes) {
    for (auto& each : boxes) each.box = to_network(warp, each.box);
    return boxes;
  };
  masker_.add_masks({tile.area, frame.weight, labels, warped(frame.regions), warped(frame.ignored)},
                    sample.masks);
  std::ranges::copy(labels, std::back_inserter(sample.boxes));
}

}  // namespace dnv2::loader
