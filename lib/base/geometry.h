#pragma once

#include <algorithm>

namespace dnv2 {

template <typename Integer>
constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename Integer>
constexpr Integer round_up(Integer value, Integer multiple) {
  return divide_up(value, multiple) * multiple;
}

struct Size {
  int width = 0;
  int height = 0;

  constexpr int area() const { return width * height; }
  bool operator==(const Size&) const = default;
};

// An axis-aligned box, in pixels. (x1, y1) is the top-left corner.
struct Box {
  float x1 = 0;
  float y1 = 0;
  float x2 = 0;
  float y2 = 0;

  float width() const { return x2 - x1; }
  float height() const { return y2 - y1; }
  float area() const { return width() * height(); }
  bool operator==(const Box&) const = default;

  static Box covering(Size image) {
    return {0, 0, static_cast<float>(image.width), static_cast<float>(image.height)};
  }

  // Returns the part of the box inside `area`. An inverted box, or one outside, gets zero area.
  Box clipped_to(const Box& area) const {
    const float left = std::clamp(x1, area.x1, area.x2);
    const float top = std::clamp(y1, area.y1, area.y2);
    return {left, top, std::clamp(x2, left, area.x2), std::clamp(y2, top, area.y2)};
  }
  Box clipped_to(Size image) const { return clipped_to(covering(image)); }

  Box moved_by(float across, float down) const {
    return {x1 + across, y1 + down, x2 + across, y2 + down};
  }
  // Returns the smallest box that holds both.
  Box joined_with(const Box& other) const {
    return {std::min(x1, other.x1), std::min(y1, other.y1), std::max(x2, other.x2),
            std::max(y2, other.y2)};
  }
};

// A rectangle of whole pixels within an image.
struct Region {
  int left = 0;
  int top = 0;
  Size size;

  Box box() const { return Box::covering(size).moved_by(left, top); }
  bool operator==(const Region&) const = default;
};

// A box with the index of its target class, in the order that the spec lists the classes.
struct LabelledBox {
  int class_index = 0;
  Box box;

  bool operator==(const LabelledBox&) const = default;
};

// The square window of a convolution or a pool. `padding` zeros are added on every side.
struct Window {
  int size = 1;
  int stride = 1;
  int padding = 0;

  constexpr int output_extent(int input) const { return (input + 2 * padding - size) / stride + 1; }
  // Whether a convolution with this window is a plain matrix product over the pixels.
  constexpr bool is_pointwise() const { return size == 1 && stride == 1 && padding == 0; }
  bool operator==(const Window&) const = default;
};

}  // namespace dnv2
