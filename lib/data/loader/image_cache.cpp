#include "data/loader/image_cache.h"

#include <atomic>
#include <cstring>

#include "image/image.h"

namespace dnv2::loader {
namespace {

// Each cache entry is one cache line that starts with its EntryState, followed by the pixels.
enum class EntryState : int { kEmpty, kBeingFilled, kFull };
constexpr std::size_t kCacheLine = 64;

static_assert(std::atomic_ref<EntryState>::is_always_lock_free, "processes share the entries");

std::size_t entry_bytes(const data::Frame& frame, std::size_t channels) {
  return kCacheLine + round_up(channels * frame.size.area(), kCacheLine);
}

}  // namespace

std::size_t ImageCache::bytes_to_hold(std::span<const data::Frame> frames, int channels) {
  std::size_t bytes = 0;
  for (const data::Frame& frame : frames) bytes += entry_bytes(frame, channels);
  return bytes;
}

ImageCache::ImageCache(std::span<const data::Frame> frames, int channels,
                       std::span<std::byte> memory, std::optional<PixelRange> pixel_range)
    : frames_(frames), channels_(channels), pixel_range_(pixel_range) {
  for (const data::Frame& frame : frames) {
    const std::size_t bytes = entry_bytes(frame, channels);
    if (bytes > memory.size()) break;
    entries_.push_back(memory.data());
    memory = memory.subspan(bytes);
  }
}

void ImageCache::read(std::size_t frame, std::span<std::uint8_t> pixels) const {
  const auto decode = [&] {
    const data::Frame& wanted = frames_[frame];
    image::decode_image(wanted.image_path, wanted.size, channels_, pixels, wanted.orientation,
                        pixel_range_);
  };
  if (frame >= entries_.size()) return decode();

  const std::atomic_ref state(*reinterpret_cast<EntryState*>(entries_[frame]));
  std::byte* kept = entries_[frame] + kCacheLine;
  if (state == EntryState::kFull) {
    std::memcpy(pixels.data(), kept, pixels.size());
    return;
  }
  // Readers never wait: one that finds an entry being filled decodes the image for itself.
  decode();
  EntryState expected = EntryState::kEmpty;
  if (!state.compare_exchange_strong(expected, EntryState::kBeingFilled)) return;
  std::memcpy(kept, pixels.data(), pixels.size());
  state = EntryState::kFull;
}

}  // namespace dnv2::loader
