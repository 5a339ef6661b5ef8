#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/records/split.h"

namespace dnv2::loader {

// Decodes images, and keeps those of the first frames, as many as fit. Nothing is ever evicted:
// each epoch visits every frame once, so evicting could only lose hits.
//
// Any thread may use it. Caches of the same frames may share their memory, across processes too.
class ImageCache {
 public:
  static std::size_t bytes_to_hold(std::span<const data::Frame> frames, int channels);

  // `memory` starts zeroed, and may be empty. It and `frames` must outlive the cache.
  ImageCache(std::span<const data::Frame> frames, int channels, std::span<std::byte> memory);

  // Fills `pixels` as dataset::decode_image() does.
  void read(std::size_t frame, std::span<std::uint8_t> pixels) const;

 private:
  std::span<const data::Frame> frames_;
  int channels_;
  std::vector<std::byte*> entries_;  // of the kept frames
};

}  // namespace dnv2::loader
