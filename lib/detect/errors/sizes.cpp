#include "detect/errors/sizes.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <vector>

#include "base/liveness.h"

namespace dnv2::detect {
namespace {

struct BoxesOfClass {
  std::vector<Box> labels;
  std::vector<Detection> detections;
};

std::map<int, BoxesOfClass> boxes_by_class(const FrameBoxes& frame, std::size_t most_detections) {
  std::map<int, BoxesOfClass> by_class;
  for (const auto& [class_index, box] : frame.labels) by_class[class_index].labels.push_back(box);
  for (const Detection& found : frame.detections) {
    std::vector<Detection>& kept = by_class[found.class_index].detections;
    if (kept.size() < most_detections) kept.push_back(found);
  }
  return by_class;
}

void measure_size(SizePrecision& size, std::span<const FrameBoxes> frames, int classes,
                  std::size_t most_detections) {
  std::vector<std::vector<CocoMatchResult>> results(classes);
  std::vector<std::int64_t> labels(classes);
  for (const FrameBoxes& frame : frames) {
    for (const auto& [c, boxes] : boxes_by_class(frame, most_detections)) {
      std::ranges::copy(match_as_coco(boxes.labels, boxes.detections, frame.ignored, size.areas),
                        std::back_inserter(results[c]));
      labels[c] += std::ranges::count_if(boxes.labels,
                                         [&](const Box& box) { return !size.areas.excludes(box); });
    }
  }
  std::vector<CocoPrecision> by_class;
  for (int c = 0; c < classes; ++c) {
    if (labels[c] > 0) by_class.push_back(coco_precision(std::move(results[c]), labels[c]));
    size.labels += labels[c];
    note_progress();
  }
  size.coco = mean_of(by_class);
}

}  // namespace

std::array<SizePrecision, 3> precision_by_size(std::span<const FrameBoxes> frames, int classes,
                                               std::size_t most_detections) {
  std::array<SizePrecision, 3> sizes = {{{"small", {.most = 32 * 32}},
                                         {"medium", {.least = 32 * 32, .most = 96 * 96}},
                                         {"large", {.least = 96 * 96}}}};
  for (SizePrecision& size : sizes) measure_size(size, frames, classes, most_detections);
  return sizes;
}

}  // namespace dnv2::detect
