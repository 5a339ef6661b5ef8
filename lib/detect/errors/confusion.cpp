#include "detect/errors/confusion.h"

#include "detect/errors/pairing.h"

namespace dnv2::detect {

Confusion count_confusion(std::span<const FrameBoxes> frames, std::span<const float> thresholds) {
  Confusion confusion;
  for (const FrameBoxes& frame : frames) {
    std::vector<Detection> kept = frame.detections;
    std::erase_if(kept, [&](const Detection& found) {
      return found.confidence <= thresholds[found.class_index];
    });
    Pairing pairing(frame, kept);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (!pairing.label_of(i)) {
        if (pairing.is_excused(i)) continue;
        pairing.pair(
            i, pairing.nearest(i, [&](std::size_t label) { return !pairing.is_taken(label); }));
      }
      const std::optional<std::size_t> label = pairing.label_of(i);
      ++confusion[{label ? frame.labels[*label].class_index : kNoClass, kept[i].class_index}];
    }
    for (std::size_t label = 0; label < frame.labels.size(); ++label) {
      if (!pairing.is_taken(label)) ++confusion[{frame.labels[label].class_index, kNoClass}];
    }
  }
  return confusion;
}

}  // namespace dnv2::detect
