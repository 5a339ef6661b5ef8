#include "detect/boxes/tiles.h"

#include <gmock/gmock.h>

#include "base/random.h"

namespace dnv2::detect {
namespace {

// Merges what a perfect detector reports in each tile: the part of every object that it shows.
std::vector<Detection> seen_in_tiles(Size image, Size tile, const std::vector<Detection>& objects) {
  const std::vector<Region> tiles = cut_into_tiles(image, tile);
  std::vector<std::vector<Detection>> found;
  for (const Region& region : tiles) {
    std::vector<Detection>& own = found.emplace_back();
    for (Detection object : objects) {
      const Box part = object.box.clipped_to(region.box());
      object.confidence *= part.area() / object.box.area();
      object.box = part.moved_by(-region.left, -region.top);
      if (part.area() > 0) own.push_back(object);
    }
  }
  return merge_tiles(tiles, found);
}

TEST(Tiles, CoverTheImageAndOverlapByAQuarter) {
  for (int width = 1; width < 700; width += 7) {
    const std::vector<Region> tiles = cut_into_tiles({width, 40}, {100, 64});
    EXPECT_EQ(tiles.front().box().joined_with(tiles.back().box()), Box::covering({width, 40}));
    for (std::size_t i = 1; i < tiles.size(); ++i) {
      EXPECT_EQ(tiles[i].size, (Size{100, 40}));
      EXPECT_LE(tiles[i].left - tiles[i - 1].left, 75);
    }
  }
}

TEST(Tiles, GiveOneWholeBoxForAnObjectOfAnySize) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const int most = trial % 2 == 0 ? 30 : 400;
    const auto left = static_cast<float>(random.integer(0, 590));
    const auto top = static_cast<float>(random.integer(0, 390));
    const Box box =
        Box{left, top, left + random.integer(4, most), top + random.integer(4, most)}.clipped_to(
            Size{600, 400});
    const std::vector<Detection> merged = seen_in_tiles({600, 400}, {128, 96}, {{0, box, 0.9F}});
    ASSERT_EQ(merged.size(), 1) << trial;
    ASSERT_EQ(merged[0].box, box) << trial;
  }
}

TEST(Tiles, KeepNeighboursAndClassesApart) {
  // All three lie in the overlap of the two tiles, from 75 to 100.
  const std::vector<Detection> objects = {
      {0, {80, 10, 95, 30}, 0.9F}, {0, {80, 22, 95, 42}, 0.8F}, {1, {80, 10, 95, 30}, 0.7F}};
  EXPECT_EQ(seen_in_tiles({175, 64}, {100, 64}, objects), objects);
}

TEST(Tiles, ExtendACutBoxOnlyByASureView) {
  const auto merged_with = [](float confidence) {
    const std::vector<std::vector<Detection>> found = {{{0, {60, 10, 100, 30}, 0.8F}},
                                                       {{0, {0, 10, 60, 30}, confidence}}};
    return merge_tiles(cut_into_tiles({175, 64}, {100, 64}), found).at(0).box;
  };
  EXPECT_EQ(merged_with(0.4F), (Box{60, 10, 135, 30}));
  EXPECT_EQ(merged_with(0.02F), (Box{60, 10, 100, 30}));
}

TEST(Tiles, DropAFragmentThatTheTileWithTheWholeViewDenies) {
  const std::vector<std::vector<Detection>> found = {{{0, {90, 10, 100, 30}, 0.9F}}, {}};
  EXPECT_THAT(merge_tiles(cut_into_tiles({175, 64}, {100, 64}), found), testing::IsEmpty());
}

}  // namespace
}  // namespace dnv2::detect
