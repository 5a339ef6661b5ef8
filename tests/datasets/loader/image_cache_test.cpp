#include "data/loader/image_cache.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "base/error.h"
#include "data/loader/shared_memory.h"
#include "support/encoded_images.h"
#include "support/test_files.h"

namespace dnv2::loader {
namespace {

class ImageCaches : public testing::Test {
 protected:
  ImageCaches() {
    for (int i = 0; i < 4; ++i) {
      const Size size{21 + i, 13};
      pixels.push_back(test::random_rgb(size, i));
      const std::string png = test::encode_rgb(".png", size, pixels.back());
      frames.push_back({folder.write(fmt::format("{}.png", i), png), size});
    }
  }

  bool reads_right(const ImageCache& cache, std::size_t frame) const {
    std::vector<std::uint8_t> got(pixels[frame].size());
    cache.read(frame, got);
    return got == pixels[frame];
  }

  // Reads every frame, then deletes the image files, so that only cached frames remain readable.
  void fill_and_remove_files(const ImageCache& cache) const {
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
      EXPECT_TRUE(reads_right(cache, frame));
      std::filesystem::remove(frames[frame].image_path);
    }
  }

  test::TempFolder folder;
  std::vector<std::vector<std::uint8_t>> pixels;
  std::vector<data::Frame> frames;
};

TEST_F(ImageCaches, KeepWhatFitsAndDecodeTheRest) {
  std::vector<std::byte> memory(ImageCache::bytes_to_hold(frames, {}) - 1);
  const ImageCache cache(frames, {}, memory);
  fill_and_remove_files(cache);
  for (const int frame : {0, 1, 2}) EXPECT_TRUE(reads_right(cache, frame));
  EXPECT_THROW(reads_right(cache, 3), InputError);
}

TEST_F(ImageCaches, ShareOneCopyThroughATicket) {
  const auto made = SharedMemory::create(ImageCache::bytes_to_hold(frames, {}));
  const auto joined = SharedMemory::join(made->ticket());
  ASSERT_NE(joined, nullptr);
  fill_and_remove_files(ImageCache(frames, {}, made->bytes()));
  for (const int frame : {0, 3})
    EXPECT_TRUE(reads_right(ImageCache(frames, {}, joined->bytes()), frame));
}

TEST_F(ImageCaches, KeepNothingOfAnImageThatFailed) {
  std::vector<std::byte> memory(ImageCache::bytes_to_hold(frames, {}));
  const ImageCache cache(frames, {}, memory);
  folder.write("0.png", "text");
  for (int attempt = 0; attempt < 2; ++attempt) EXPECT_THROW(reads_right(cache, 0), InputError);
}

TEST(SharedMemory, RefusesTheTicketOfOtherMemory) {
  const auto made = SharedMemory::create(100);
  SharedMemory::Ticket ticket = made->ticket();
  ++ticket.token;
  EXPECT_EQ(SharedMemory::join(ticket), nullptr);
  EXPECT_EQ(SharedMemory::join({}), nullptr);
}

}  // namespace
}  // namespace dnv2::loader
