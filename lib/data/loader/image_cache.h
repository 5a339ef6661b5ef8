#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/records/split.h"

namespace dnv2::loader {

// Decodes images, and caches as many of the first frames as fit. Nothing is ever evicted: each
// epoch visits every frame once, so evicting could only lose hits.
//
// Thread-safe. Caches of the same frames may share their memory, across processes too.
class ImageCache {
 public:
  static std::size_t bytes_to_hold(std::span<const data::Frame> frames, int channels);

  // `memory` must start zeroed, and may be empty. It and `frames` must outlive the cache.
  ImageCache(std::span<const data::Frame> frames, int channels, std::span<std::byte> memory,
             std::optional<PixelRange> pixel_range = std::nullopt);

  // Fills `pixels` as image::decode_image() does, from the cache if possible.
  void read(std::size_t frame, std::span<std::uint8_t> pixels) const;

 private:
  std::span<const data::Frame> frames_;
  int channels_;
  std::optional<PixelRange> pixel_range_;
  std::vector<std::byte*> entries_;  // one pointer for each frame that fits in the cache
};

}  // namespace dnv2::loader
