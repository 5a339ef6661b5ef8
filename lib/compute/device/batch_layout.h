// The per-image data that the loader passes to the device, and the predictions that come back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/geometry.h"

namespace dnv2::device {

template <typename T>
std::span<T> equal_part(std::span<T> whole, std::size_t index, std::size_t count) {
  return whole.subspan(index * (whole.size() / count), whole.size() / count);
}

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

// Cuts a network input in four. The top left part keeps the image's own warp.
struct Mosaic {
  // The first column of the right parts and the first row of the lower ones. The defaults cut
  // nothing off.
  int x = std::numeric_limits<int>::max();
  int y = std::numeric_limits<int>::max();
  std::array<ImageWarp, 3> others;  // the top right, bottom left and bottom right parts
};

// A batch's pixels and one warp per image, in host memory, ideally from Backend::allocate_host().
struct Images {
  std::span<const std::uint8_t> pixels;
  std::span<const ImageWarp> warps;
  std::span<const Mosaic> mosaics;  // one for each image if the batch's shape has them, else none

  // Returns one of `count` equal parts. They all share the pixels.
  Images part(std::size_t index, std::size_t count) const {
    return {pixels, equal_part(warps, index, count), equal_part(mosaics, index, count)};
  }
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

// A rectangle of cells that count less, or more, in the cost of one class or of all.
struct MaskedCells {
  static constexpr int kEveryClass = -1;

  int class_index = kEveryClass;
  // The columns are [left, right), and the rows [top, bottom).
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
  float factor = 0;
  bool masks_coverage = true;
  bool masks_box = true;
  bool spares_objects = false;  // whether a cell that an object covers is left as it is

  constexpr bool is_empty() const { return left >= right || top >= bottom; }

  // Masks one row of one class's targets.
  constexpr void apply(int row_class, int row, CellTarget* targets) const {
    if ((class_index != kEveryClass && class_index != row_class) || row < top || row >= bottom)
      return;
    for (CellTarget* cell = targets + left; cell < targets + right; ++cell) {
      if (spares_objects && cell->coverage > 0) continue;
      if (masks_coverage) cell->coverage_mask = factor;
      if (masks_box) cell->box_mask = factor;
    }
  }
};

inline constexpr LabelledBox kNoObject{.class_index = -1};

// What a batch's predictions are compared with: either rasterized targets, or the lists from which
// the device assigns them. Each image has the same room in a list, and kNoObject or empty
// MaskedCells fill what it does not use.
struct Labels {
  std::span<const CellTarget> targets;
  std::span<const LabelledBox> objects;  // boxes in pixels of the network's input
  std::span<const MaskedCells> masks;    // where masks overlap, the later one counts

  // Returns one of `count` equal parts, such as the labels of one image.
  Labels part(std::size_t index, std::size_t count) const {
    return {equal_part(targets, index, count), equal_part(objects, index, count),
            equal_part(masks, index, count)};
  }
};

// The room that each image has in the lists of Labels.
struct LabelRoom {
  int objects = 0;
  int masks = 0;
};

// What a program must know of its batches, to allocate for them.
struct BatchShape {
  int images = 1;
  std::size_t max_pixel_bytes = 0;  // total size of the stored images in all passes of a step
  bool has_mosaics = false;
  LabelRoom room;

  // Returns the shape of one pass, where this is the shape of a step of several.
  BatchShape of_pass(int passes) const {
    return {images / passes, max_pixel_bytes, has_mosaics, room};
  }
};

// A box's left, top, right and bottom, encoded as spec::BoxCoding describes.
using CodedBox = std::array<float, 4>;

// How the cells of a grid, and the boxes that they encode, lie in the network's input.
struct GridGeometry {
  Size input;
  float scale = 1;  // `scale` and `offset` are those of spec::BoxCoding
  float offset = 0;
};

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
