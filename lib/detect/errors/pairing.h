// Pairs one frame's detections with its labels, one to one.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "detect/boxes/overlap.h"
#include "detect/errors/frame_boxes.h"
#include "detect/metrics/coco_matching.h"

namespace dnv2::detect {

class Pairing {
 public:
  struct Nearest {
    std::size_t label = 0;
    float iou = 0;  // 0 if no label is near
  };

  // Pairs each of `detections`, the surest first, with the nearest free label of its class. They
  // and the frame must outlive this object.
  Pairing(const FrameBoxes& frame, std::span<const Detection> detections)
      : frame_(frame),
        detections_(detections),
        label_of_(detections.size()),
        is_taken_(frame.labels.size()) {
    for (std::size_t i = 0; i < detections.size(); ++i) {
      pair(i, nearest(i, [&](std::size_t label) {
             return !is_taken(label) && has_same_class(i, label);
           }));
    }
  }

  std::optional<std::size_t> label_of(std::size_t detection) const { return label_of_[detection]; }
  bool is_taken(std::size_t label) const { return is_taken_[label]; }
  bool has_same_class(std::size_t detection, std::size_t label) const {
    return detections_[detection].class_index == frame_.labels[label].class_index;
  }
  // Returns whether a detection lies on a crowd or a difficult object, and so is not wrong.
  bool is_excused(std::size_t detection) const {
    return ignored_overlap(detections_[detection], frame_.ignored) > kFoundIou;
  }

  // Returns the label with the highest IoU, among those whose index `accepts` takes.
  template <typename Accepts>
  Nearest nearest(std::size_t detection, const Accepts& accepts) const {
    Nearest best;
    for (std::size_t label = 0; label < frame_.labels.size(); ++label) {
      const float iou = area_iou(detections_[detection].box, frame_.labels[label].box);
      if (iou > best.iou && accepts(label)) best = {label, iou};
    }
    return best;
  }
  Nearest nearest(std::size_t detection) const {
    return nearest(detection, [](std::size_t /*label*/) { return true; });
  }

  // Pairs a detection with a label, if that is near enough.
  void pair(std::size_t detection, Nearest label) {
    if (label.iou < kFoundIou) return;
    label_of_[detection] = label.label;
    is_taken_[label.label] = true;
  }

 private:
  const FrameBoxes& frame_;
  std::span<const Detection> detections_;
  std::vector<std::optional<std::size_t>> label_of_;
  std::vector<bool> is_taken_;
};

}  // namespace dnv2::detect
