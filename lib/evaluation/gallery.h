// Selects the few validation frames that report.html shows. A gallery holds no pixels and has a
// bounded size, so it is cheap to send between ranks.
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
  Box placement;  // where the whole image lies in the network's input
  std::vector<detect::MatchedBox> boxes;
  // Gallery::of() computes these counts and this score from all boxes, before it truncates `boxes`.
  int labels = 0;
  int missed = 0;
  float strongest_false_alarm = 0;
  int orientation = 1;  // the image's EXIF orientation

  static auto fields(auto& self) {
    return std::tie(self.image_path, self.image_size, self.placement, self.boxes, self.labels,
                    self.missed, self.strongest_false_alarm, self.orientation);
  }
};

struct Gallery {
  std::vector<Scene> samples;  // evenly spaced frames, the same at each validation
  std::vector<Scene> worst;    // frames with the most missed labels, then the strongest false alarm

  // Returns the gallery of a single frame, the one at `index` out of `frame_count`.
  static Gallery of(Scene scene, std::size_t index, std::size_t frame_count);

  // Merges in the gallery of later frames. The result does not depend on how frames were grouped.
  void append(Gallery later);

  static auto fields(auto& self) { return std::tie(self.samples, self.worst); }
};

}  // namespace dnv2::evaluation
