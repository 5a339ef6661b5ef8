#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/loader/crops.h"
#include "data/records/split.h"

namespace dnv2::loader {

// Returns the size of a frame's pixels once they are decoded.
inline Size stored_size(const spec::Preprocessing& preprocessing, const data::Frame& frame) {
  return preprocessing.resizes_on_reading ? spec::content_size(preprocessing, frame.size)
                                          : frame.size;
}

inline std::size_t stored_bytes(const spec::Preprocessing& preprocessing,
                                const data::Frame& frame) {
  return std::size_t{1} * preprocessing.channels * stored_size(preprocessing, frame).area();
}

// Returns the bytes that a frame takes in a batch. With tiles, that is only a crop of it.
inline std::size_t batched_bytes(const spec::Preprocessing& preprocessing,
                                 const data::Frame& frame) {
  if (!preprocessing.tiles) return stored_bytes(preprocessing, frame);
  return std::size_t{1} * preprocessing.channels *
         crop_size(frame.size, preprocessing.output_size).area();
}

// Decodes images, and caches as many of the first frames as fit. Nothing is ever evicted: each
// epoch visits every frame once, so evicting could only lose hits.
//
// Thread-safe. Caches of the same frames may share their memory, across processes too.
class ImageCache {
 public:
  static std::size_t bytes_to_hold(std::span<const data::Frame> frames,
                                   const spec::Preprocessing& preprocessing);

  // `memory` must start zeroed, and may be empty. It and `frames` must outlive the cache.
  ImageCache(std::span<const data::Frame> frames, const spec::Preprocessing& preprocessing,
             std::span<std::byte> memory);

  // Fills `pixels` with the frame at its stored_size(), from the cache if possible.
  void read(std::size_t frame, std::span<std::uint8_t> pixels) const;
  // Fills `pixels` with a region of that.
  void read(std::size_t frame, Region region, std::span<std::uint8_t> pixels) const;

 private:
  // Returns a frame's pixels in the cache, or null if they are not there.
  const std::uint8_t* find(std::size_t frame) const;
  void decode(const data::Frame& frame, std::span<std::uint8_t> pixels) const;

  std::span<const data::Frame> frames_;
  spec::Preprocessing preprocessing_;
  std::vector<std::byte*> entries_;  // one pointer for each frame that fits in the cache
};

}  // namespace dnv2::loader
