// Puts one network input together from its tiles: their pixels, their warps and their labels.
#pragma once

#include <cstdint>
#include <span>

#include "data/loader/augmentation.h"
#include "data/loader/crops.h"
#include "data/loader/image_cache.h"
#include "data/loader/loader.h"
#include "data/loader/sampler.h"
#include "detect/targets/loss_mask.h"

namespace dnv2::loader {

struct Composition {
  device::ImageWarp warp;
  device::Mosaic mosaic;
  Sample sample;
};

class Composer {
 public:
  // `frames` must outlive the composer.
  Composer(const spec::Experiment& experiment, std::span<const data::Frame> frames,
           const LoaderOptions& options);

  std::size_t pixel_bytes_of(const Pick& pick) const;

  // Reads the pick's frames into a batch's `pixels`, from `offset` on. Thread-safe.
  Composition compose(const Pick& pick, std::span<std::uint8_t> pixels, std::size_t offset) const;

  // Returns an input of one black pixel, to pad a short batch. It takes no more room than a frame.
  Composition blank(std::span<std::uint8_t> pixels, std::size_t offset) const;

 private:
  Crop crop_for(const Pick& pick, int index) const;
  device::ImageWarp warp_of(const Tile& tile, Size frame, Draws draws) const;
  void add_labels(const Tile& tile, const data::Frame& frame, const device::ImageWarp& warp,
                  bool is_mosaic, Sample& sample) const;

  spec::Augmentation augmentation_;
  std::uint64_t seed_;
  std::span<const data::Frame> frames_;
  bool augments_;
  Size canvas_;
  ImageCache images_;
  detect::LossMasker masker_;
};

}  // namespace dnv2::loader
