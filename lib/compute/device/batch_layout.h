// The per-image data that the loader passes to the device, and the predictions that come back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/geometry.h"

namespace dnv2::device {

// How one stored image becomes one network input.
//
// The image is stretched to `content` (bilinear; source = index · stored / content; edges clamped)
// and sits at the top left of a `canvas` of zeros. Output pixel (x, y) samples the canvas
// bilinearly at (x + ½, y + ½, 1) · to_canvas − ½, and a tap outside the canvas reads 0.5. With
// three channels, the result is then (r, g, b, 1) · color, clamped to [0, 1].
struct ImageWarp {
  std::size_t offset = 0;  // where the image's interleaved bytes start in the batch's pixel buffer
  Size stored;
  Size content;
  Size canvas;
  std::array<std::array<float, 2>, 3> to_canvas{{{1, 0}, {0, 1}, {0, 0}}};
  std::array<std::array<float, 3>, 4> color{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}}};
  std::uint32_t noise = 0;  // random bits that decide whether DropImages zeroes this image
};

// What one cell should predict for one class. A batch holds them as [image][class][row][column].
struct CellTarget {
  float coverage = 0;
  float box_weight = 0;        // box-loss weight: coverage / object area (TAO's cov_norm)
  std::array<float, 4> box{};  // encoded distances to the left, top, right and bottom edges
  // Factors on the cell's two costs: the loss mask times the weight of the image's data source.
  float coverage_mask = 1;
  float box_mask = 1;
};

// A box's left, top, right and bottom, encoded as spec::BoxCoding describes.
using CodedBox = std::array<float, 4>;

// The network's outputs for one image. A `cell` is a row-major index into the grid.
struct Predictions {
  int classes = 0;
  Size grid;
  std::vector<float> coverage;  // coverage after the sigmoid, as [class][row][column]
  std::vector<float> boxes;     // encoded box edges, as [class][edge][row][column]

  float coverage_at(int class_index, int cell) const {
    return coverage[class_index * grid.area() + cell];
  }
  CodedBox box_at(int class_index, int cell) const {
    const int plane = grid.area();
    const float* left = &boxes[4 * class_index * plane + cell];
    return {left[0], left[plane], left[2 * plane], left[3 * plane]};
  }
};

}  // namespace dnv2::device
