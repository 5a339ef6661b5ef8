#include "detect/boxes/tiles.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <set>
#include <utility>

#include "detect/boxes/overlap.h"

namespace dnv2::detect {
namespace {

// A box that comes this close to a tile's edge, in pixels, may have been cut by it.
constexpr float kEdgeMargin = 3;
// Two boxes are one object if their IoU exceeds this, within the part that both tiles show.
constexpr float kSameObject = 0.5F;
// A view extends a cut box only if it has this share of its confidence. Fainter ones are noise.
constexpr float kSureEnough = 0.25F;

std::vector<int> tile_starts(int image, int tile) {
  if (image <= tile) return {0};
  const int steps = divide_up(image - tile, std::max(tile - tile / 4, 1));
  std::vector<int> starts;
  for (std::int64_t step = 0; step <= steps; ++step) {
    starts.push_back(static_cast<int>(step * (image - tile) / steps));
  }
  return starts;
}

class TileMerger {
 public:
  TileMerger(std::span<const Region> tiles, std::span<const std::vector<Detection>> found)
      : tiles_(tiles), image_(tiles.front().box().joined_with(tiles.back().box())) {
    for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
      first_of_tile_.push_back(views_.size());
      for (Detection object : found[tile]) {
        object.box =
            object.box.clipped_to(tiles[tile].size).moved_by(tiles[tile].left, tiles[tile].top);
        const bool is_cut = is_cut_by(tiles[tile], object.box);
        if (!is_cut || !is_whole_in_any_tile(object.box))
          views_.push_back({object, is_cut, views_.size()});
      }
    }
    first_of_tile_.push_back(views_.size());
  }

  std::vector<Detection> merge() && {
    for (std::size_t a = 0; a < tiles_.size(); ++a) {
      for (std::size_t b = a + 1; b < tiles_.size() && tiles_[b].top < tiles_[a].box().y2; ++b) {
        link_views(a, b);
      }
    }
    // A group has its surest view's box. If that is cut, the others supply the rest of the object.
    for (std::size_t index = 0; index < views_.size(); ++index) {
      View& leader = views_[leader_of(index)];
      if (leader.is_cut && confidence_of(index) >= kSureEnough * leader.object.confidence)
        leader.object.box = leader.object.box.joined_with(views_[index].object.box);
    }
    std::vector<Detection> objects;
    for (std::size_t index = 0; index < views_.size(); ++index) {
      if (views_[index].leader == index) objects.push_back(views_[index].object);
    }
    std::ranges::stable_sort(objects, {}, [](const Detection& object) {
      return std::pair(object.class_index, -object.confidence);
    });
    return objects;
  }

 private:
  // One tile's sight of an object, in the image's pixels.
  struct View {
    Detection object;
    bool is_cut = false;
    std::size_t leader = 0;  // a surer view of the same object, or this one
  };

  // The image's own edges cut nothing.
  bool is_cut_by(const Region& tile, const Box& box) const {
    const Box padded =
        Box{box.x1 - kEdgeMargin, box.y1 - kEdgeMargin, box.x2 + kEdgeMargin, box.y2 + kEdgeMargin}
            .clipped_to(image_);
    return padded.clipped_to(tile.box()) != padded;
  }

  // A tile that sees past the cut is the better judge of a fragment.
  bool is_whole_in_any_tile(const Box& box) const {
    return std::ranges::any_of(tiles_, [&](const Region& tile) { return !is_cut_by(tile, box); });
  }

  // Pairs the views of two tiles one to one, the surest first.
  void link_views(std::size_t a, std::size_t b) {
    const Box shared = tiles_[a].box().clipped_to(tiles_[b].box());
    if (shared.area() == 0) return;
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t i = first_of_tile_[a]; i < first_of_tile_[a + 1]; ++i) {
      const Box seen = views_[i].object.box.clipped_to(shared);
      if (seen.area() == 0) continue;
      for (std::size_t j = first_of_tile_[b]; j < first_of_tile_[b + 1]; ++j) {
        const Detection& other = views_[j].object;
        if (other.class_index == views_[i].object.class_index &&
            area_iou(seen, other.box.clipped_to(shared)) > kSameObject) {
          pairs.emplace_back(i, j);
        }
      }
    }
    std::ranges::stable_sort(pairs, std::greater{}, [&](const auto& pair) {
      return confidence_of(pair.first) + confidence_of(pair.second);
    });
    std::set<std::size_t> paired;
    for (const auto& [i, j] : pairs) {
      if (paired.contains(i) || paired.contains(j)) continue;
      paired.insert({i, j});
      std::size_t surer = leader_of(i);
      std::size_t other = leader_of(j);
      if (confidence_of(surer) < confidence_of(other)) std::swap(surer, other);
      views_[other].leader = surer;
    }
  }

  float confidence_of(std::size_t view) const { return views_[view].object.confidence; }

  std::size_t leader_of(std::size_t view) const {
    while (views_[view].leader != view) view = views_[view].leader;
    return view;
  }

  std::span<const Region> tiles_;
  Box image_;
  std::vector<View> views_;
  std::vector<std::size_t> first_of_tile_;  // indices in views_, with its size at the end
};

}  // namespace

std::vector<Region> cut_into_tiles(Size image, Size tile) {
  const Size size{std::min(image.width, tile.width), std::min(image.height, tile.height)};
  std::vector<Region> tiles;
  for (const int top : tile_starts(image.height, tile.height)) {
    for (const int left : tile_starts(image.width, tile.width)) tiles.push_back({left, top, size});
  }
  return tiles;
}

std::vector<Detection> merge_tiles(std::span<const Region> tiles,
                                   std::span<const std::vector<Detection>> found) {
  return TileMerger(tiles, found).merge();
}

}  // namespace dnv2::detect
