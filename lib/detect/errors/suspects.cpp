#include "detect/errors/suspects.h"

#include <algorithm>
#include <functional>

#include "detect/errors/pairing.h"

namespace dnv2::detect {
namespace {

class FrameSuspects {
 public:
  FrameSuspects(const FrameBoxes& frame, std::span<const float> thresholds)
      : frame_(frame),
        thresholds_(thresholds),
        pairing_(frame, frame.detections),
        support_(frame.labels.size()) {
    for (std::size_t i = 0; i < frame.detections.size(); ++i) {
      if (const auto label = pairing_.label_of(i))
        support_[*label] = belief_in(frame.detections[i]);
    }
  }

  // Appends one suspect at most for each object.
  void append_to(std::vector<Suspect>& suspects, std::size_t frame_index) const {
    const auto first = std::ssize(suspects);
    for (std::size_t i = 0; i < frame_.detections.size(); ++i) {
      const Detection& found = frame_.detections[i];
      if (found.confidence <= thresholds_[found.class_index] || pairing_.label_of(i) ||
          pairing_.is_excused(i))
        continue;
      Suspect suspect = suspect_from(i);
      suspect.frame = frame_index;
      const auto is_same_object = [&](const Suspect& other) {
        return (other.label && other.label == suspect.label) ||
               area_iou(other.found.box, found.box) >= kFoundIou;
      };
      if (suspect.score > 0 &&
          std::none_of(suspects.begin() + first, suspects.end(), is_same_object)) {
        suspects.push_back(suspect);
      }
    }
  }

 private:
  // Puts every class's confidence, and DBSCAN's unbounded one, on a scale where the threshold is
  // 1/2.
  float belief_in(const Detection& found) const {
    return found.confidence / (found.confidence + thresholds_[found.class_index]);
  }

  // A label is doubted by as much as the model prefers this detection to the label's own match.
  Suspect suspect_from(std::size_t i) const {
    using enum Suspicion;
    const Detection& found = frame_.detections[i];
    const float belief = belief_in(found);
    const Pairing::Nearest nearest = pairing_.nearest(i);
    if (nearest.iou >= kFoundIou) {
      return {0, kWrongClass, belief - support_[nearest.label], found,
              frame_.labels[nearest.label]};
    }
    const Pairing::Nearest own = pairing_.nearest(i, [&](std::size_t label) {
      return pairing_.has_same_class(i, label) && support_[label] < belief / 2;
    });
    if (own.iou > kUnrelatedIou) {
      return {0, kMisplacedBox, belief - support_[own.label], found, frame_.labels[own.label]};
    }
    // A box that overlaps a label may be only a part of that object.
    return {0, kMissingLabel, belief * (1 - nearest.iou), found};
  }

  const FrameBoxes& frame_;
  std::span<const float> thresholds_;
  Pairing pairing_;
  std::vector<float> support_;  // the belief in each label's match; 0 if it has none
};

}  // namespace

std::vector<Suspect> find_suspects(std::span<const FrameBoxes> frames,
                                   std::span<const float> thresholds) {
  std::vector<Suspect> suspects;
  for (std::size_t index = 0; index < frames.size(); ++index) {
    FrameSuspects(frames[index], thresholds).append_to(suspects, index);
  }
  std::ranges::stable_sort(suspects, std::greater{}, &Suspect::score);
  return suspects;
}

}  // namespace dnv2::detect
