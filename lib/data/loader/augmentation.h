// Computes one image's augmentation from the spec and its place in the run. All functions are pure.
#pragma once

#include <cstdint>
#include <span>

#include "base/geometry.h"
#include "compute/device/batch_layout.h"
#include "data/loader/sample_order.h"
#include "data/records/split.h"
#include "spec/experiment.h"

namespace dnv2::loader {

// The random augmentation parameters of one image. The defaults leave it unchanged.
struct Draws {
  double rotation = 0;  // the rotation angle, in radians
  double zoom = 1;      // a zoom above 1 shrinks objects
  double zoom_origin_x = 0;
  double zoom_origin_y = 0;
  int translate_x = 0;
  int translate_y = 0;
  bool hflip = false;
  bool vflip = false;
  int shift_x = 0;  // a Tile's shift, which comes after the rest
  int shift_y = 0;

  double contrast = 0;
  double hue = 0;  // the hue rotation, in degrees
  double saturation = 1;
  double brightness = 0;

  bool operator==(const Draws&) const = default;
};

// Each `tile` of a mosaic has draws of its own.
Draws draw_augmentation(const spec::Augmentation& augmentation, std::uint64_t seed,
                        Position position, int tile = 0);

// Returns the random bits that one sample's stochastic-depth (drop) layers use in training.
std::uint32_t draw_noise(std::uint64_t seed, Position position);

// Returns the size of the zero-filled canvas, which holds the input and any of the resized frames.
Size canvas_size(const spec::Preprocessing& preprocessing, std::span<const data::Frame> frames);

// Builds the geometric and colour transform of one image. The result's `offset` is left at 0.
device::ImageWarp make_warp(const spec::Augmentation& augmentation, Size image, Size canvas,
                            const Draws& draws = {});

}  // namespace dnv2::loader
