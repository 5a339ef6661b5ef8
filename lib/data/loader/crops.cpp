#include "data/loader/crops.h"

#include <algorithm>
#include <cmath>

#include "data/loader/boxes.h"
#include "data/loader/mosaic.h"

namespace dnv2::loader {
namespace {

// Draws where a crop starts along one axis. It holds the object from `low` to `high`, or as much of
// it as fits.
int draw_start(int frame, int crop, float low, float high, Random& random) {
  const double start = random.uniform(high - crop, low);
  return static_cast<int>(std::lround(std::clamp<double>(start, 0, frame - crop)));
}

// Moves the boxes into a region's pixels, and drops those of which less than `least` is in it.
template <typename Item>
std::vector<Item> shown_in(Region region, const std::vector<Item>& items, float least) {
  std::vector<Item> shown;
  for (Item item : items) {
    const Box visible = item.box.clipped_to(region.box());
    if (visible.area() <= least * item.box.area()) continue;
    item.box = visible.moved_by(-region.left, -region.top);
    shown.push_back(item);
  }
  return shown;
}

}  // namespace

Size crop_size(Size frame, Size input) {
  return {std::min(frame.width, input.width), std::min(frame.height, input.height)};
}

Crop draw_crop(const data::Frame& frame, Size input, const std::optional<Box>& focus,
               Random& random) {
  const Box aim = focus.value_or(Box::covering(frame.size));
  Region region{.size = crop_size(frame.size, input)};
  region.left = draw_start(frame.size.width, region.size.width, aim.x1, aim.x2, random);
  region.top = draw_start(frame.size.height, region.size.height, aim.y1, aim.y2, random);
  return {region,
          {.size = region.size,
           .boxes = shown_in(region, frame.boxes, kLeastVisible),
           .regions = shown_in(region, frame.regions, 0),
           .weight = frame.weight,
           .ignored = shown_in(region, frame.ignored, 0)}};
}

std::optional<Box> draw_focus(const data::Frame& frame, Random& random) {
  if (frame.boxes.empty() || !random.chance(kFocusedTiles)) return std::nullopt;
  return frame.boxes[random.bits() % frame.boxes.size()].box;
}

}  // namespace dnv2::loader
