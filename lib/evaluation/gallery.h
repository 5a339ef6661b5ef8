// The few frames of a validation that report.html shows. They hold no pixels, so they can travel
// between ranks, and their size is bounded.
#pragma once

#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

#include "base/geometry.h"
#include "detect/metrics/matching.h"

namespace dnv2::evaluation {

struct Scene {
  std::string image_path;
  Size image_size;
  Box placement;  // of the whole image, in the network's input
  std::vector<detect::JudgedBox> boxes;
  // Gallery::of() counts these before it cuts the boxes down.
  int labels = 0;
  int missed = 0;
  float strongest_false_alarm = 0;
  int orientation = 1;  // of the image, by EXIF

  static auto fields(auto& self) {
    return std::tie(self.image_path, self.image_size, self.placement, self.boxes, self.labels,
                    self.missed, self.strongest_false_alarm, self.orientation);
  }
};

struct Gallery {
  std::vector<Scene> samples;  // spread evenly over the frames, so the same at each validation
  std::vector<Scene> worst;    // by missed labels, then by the strongest false alarm

  // Of the one frame at `index`, among `frame_count`.
  static Gallery of(Scene scene, std::size_t index, std::size_t frame_count);

  // The result does not depend on how the frames were grouped.
  void append(Gallery later);

  static auto fields(auto& self) { return std::tie(self.samples, self.worst); }
};

}  // namespace dnv2::evaluation
