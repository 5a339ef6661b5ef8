#include "data/loader/image_cache.h"

#include <atomic>
#include <cstring>

#include "image/image.h"
#include "image/network_input.h"

namespace dnv2::loader {
namespace {

// Each cache entry is one cache line that starts with its EntryState, followed by the pixels.
enum class EntryState : int { kEmpty, kBeingFilled, kFull };
constexpr std::size_t kCacheLine = 64;

static_assert(std::atomic_ref<EntryState>::is_always_lock_free, "processes share the entries");

std::atomic_ref<EntryState> state_of(std::byte* entry) {
  return std::atomic_ref(*reinterpret_cast<EntryState*>(entry));
}

std::size_t entry_bytes(const data::Frame& frame, const spec::Preprocessing& preprocessing) {
  return kCacheLine + round_up(stored_bytes(preprocessing, frame), kCacheLine);
}

}  // namespace

std::size_t ImageCache::bytes_to_hold(std::span<const data::Frame> frames,
                                      const spec::Preprocessing& preprocessing) {
  std::size_t bytes = 0;
  for (const data::Frame& frame : frames) bytes += entry_bytes(frame, preprocessing);
  return bytes;
}

ImageCache::ImageCache(std::span<const data::Frame> frames,
                       const spec::Preprocessing& preprocessing, std::span<std::byte> memory)
    : frames_(frames), preprocessing_(preprocessing) {
  for (const data::Frame& frame : frames) {
    const std::size_t bytes = entry_bytes(frame, preprocessing);
    if (bytes > memory.size()) break;
    entries_.push_back(memory.data());
    memory = memory.subspan(bytes);
  }
}

void ImageCache::decode(const data::Frame& frame, std::span<std::uint8_t> pixels) const {
  const int channels = preprocessing_.channels;
  const Size size = stored_size(preprocessing_, frame);
  std::vector<std::uint8_t> unresized(
      size == frame.size ? 0 : std::size_t{1} * channels * frame.size.area());
  image::decode_image(frame.image_path, frame.size, channels,
                      unresized.empty() ? pixels : unresized, frame.orientation,
                      preprocessing_.pixel_range);
  if (!unresized.empty()) image::resize_bilinearly(unresized, frame.size, channels, size, pixels);
}

const std::uint8_t* ImageCache::find(std::size_t frame) const {
  if (frame >= entries_.size() || state_of(entries_[frame]) != EntryState::kFull) return nullptr;
  return reinterpret_cast<const std::uint8_t*>(entries_[frame] + kCacheLine);
}

void ImageCache::read(std::size_t frame, std::span<std::uint8_t> pixels) const {
  if (const std::uint8_t* kept = find(frame)) {
    std::memcpy(pixels.data(), kept, pixels.size());
    return;
  }
  // Readers never wait: one that finds an entry being filled decodes the image for itself.
  decode(frames_[frame], pixels);
  if (frame >= entries_.size()) return;
  const std::atomic_ref state = state_of(entries_[frame]);
  EntryState expected = EntryState::kEmpty;
  if (!state.compare_exchange_strong(expected, EntryState::kBeingFilled)) return;
  std::memcpy(entries_[frame] + kCacheLine, pixels.data(), pixels.size());
  state = EntryState::kFull;
}

void ImageCache::read(std::size_t frame, Region region, std::span<std::uint8_t> pixels) const {
  const std::size_t bytes = stored_bytes(preprocessing_, frames_[frame]);
  const std::uint8_t* kept = find(frame);
  std::vector<std::uint8_t> decoded(kept ? 0 : bytes);
  if (!kept) read(frame, decoded);
  image::copy_region({kept ? kept : decoded.data(), bytes},
                     stored_size(preprocessing_, frames_[frame]), preprocessing_.channels, region,
                     pixels, region.size.width);
}

}  // namespace dnv2::loader
