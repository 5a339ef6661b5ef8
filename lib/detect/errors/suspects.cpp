#include "detect/errors/suspects.h"

#include <algorithm>
#include <functional>

#include "detect/errors/pairing.h"

namespace dnv2::detect {
namespace {

// Most detections that lie on no label are the model's own mistakes, unlike the other suspects.
constexpr float kMissingWeight = 1.0F / 3;
// The model often misses a right label narrowly, so only an IoU below this counts in full.
constexpr float kClearlyApartIou = 0.3F;

// Returns the IoU that two boxes would have at the same place.
float size_likeness(const Box& a, const Box& b) {
  return area_iou(a, b.moved_by(a.x1 - b.x1, a.y1 - b.y1));
}

class FrameSuspects {
 public:
  FrameSuspects(const FrameBoxes& frame, std::span<const float> thresholds)
      : frame_(frame),
        thresholds_(thresholds),
        pairing_(frame, frame.detections),
        support_(frame.labels.size()) {
    for (std::size_t i = 0; i < frame.detections.size(); ++i) {
      if (const auto label = pairing_.label_of(i))
        support_[*label] = frame.detections[i].confidence;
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
  // The score is the detection's confidence, less what speaks for the label.
  Suspect suspect_from(std::size_t i) const {
    using enum Suspicion;
    const Detection& found = frame_.detections[i];
    const Pairing::Nearest nearest = pairing_.nearest(i);
    if (nearest.iou >= kFoundIou) {
      const float doubt = std::max(1 - support_[nearest.label] / found.confidence, 0.0F);
      return {0, kWrongClass, found.confidence * doubt * doubt, found,
              frame_.labels[nearest.label]};
    }
    const Pairing::Nearest own = pairing_.nearest(i, [&](std::size_t label) {
      return pairing_.has_same_class(i, label) && support_[label] < found.confidence / 2;
    });
    if (own.iou > kUnrelatedIou) {
      const LabelledBox& label = frame_.labels[own.label];
      const float apart = std::min((kFoundIou - own.iou) / (kFoundIou - kClearlyApartIou), 1.0F);
      // A box of another size is more likely the model's, around a part or a group.
      return {0, kMisplacedBox, found.confidence * apart * size_likeness(found.box, label.box),
              found, label};
    }
    const float apart = 1 - nearest.iou / kFoundIou;
    return {0, kMissingLabel, found.confidence * apart * kMissingWeight, found};
  }

  const FrameBoxes& frame_;
  std::span<const float> thresholds_;
  Pairing pairing_;
  std::vector<float> support_;  // the confidence of each label's match; 0 if it has none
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
