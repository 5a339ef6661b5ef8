// How an image is resized and cropped to the network's input.
#pragma once

#include <optional>

#include "base/geometry.h"

namespace dnv2::spec {

// Limits for a resize that keeps the aspect ratio, and makes the image as large as both allow.
struct SideLengths {
  int shorter = 0;
  int longer = 0;
};

struct Preprocessing {
  Size output_size;
  int channels = 3;
  bool auto_resize = false;
  std::optional<SideLengths> resize_to;  // never set together with `auto_resize`
  // The corner of the crop window, after scaling. The window has `output_size`.
  int crop_left = 0;
  int crop_top = 0;
  float scale_width = 1;
  float scale_height = 1;
  float min_bbox_width = 0;
  float min_bbox_height = 0;
};

// Returns the size that an image is resized to, before it is scaled, cropped and augmented.
Size content_size(const Preprocessing& preprocessing, Size image);

}  // namespace dnv2::spec
