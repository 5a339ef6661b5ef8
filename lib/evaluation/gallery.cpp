#include "evaluation/gallery.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

namespace dnv2::evaluation {
namespace {

constexpr std::size_t kScenes = 6;  // the most frames in each of a gallery's two lists
constexpr std::size_t kMostBoxes = 300;
constexpr std::ptrdiff_t kMostFalseAlarms = 30;

std::pair<int, float> badness(const Scene& scene) {
  return {scene.missed, scene.strongest_false_alarm};
}

void count_and_cut(Scene& scene) {
  using detect::MatchedBox;
  using detect::Outcome;
  std::ranges::stable_sort(scene.boxes, {}, [](const MatchedBox& box) {
    return std::pair(box.outcome, -box.confidence);
  });
  const auto boxes_of = [&](Outcome outcome) {
    return std::ranges::equal_range(scene.boxes, outcome, {}, &MatchedBox::outcome);
  };
  scene.missed = std::ssize(boxes_of(Outcome::kMissed));
  scene.labels = scene.missed + std::ssize(boxes_of(Outcome::kMatch));

  const auto alarms = boxes_of(Outcome::kFalseAlarm);
  if (!alarms.empty()) scene.strongest_false_alarm = alarms.front().confidence;
  scene.boxes.erase(alarms.begin() + std::min(std::ssize(alarms), kMostFalseAlarms), alarms.end());
  scene.boxes.resize(std::min(scene.boxes.size(), kMostBoxes));
}

}  // namespace

Gallery Gallery::of(Scene scene, std::size_t index, std::size_t frame_count) {
  count_and_cut(scene);
  Gallery gallery;
  if (index * kScenes % frame_count < kScenes) gallery.samples.push_back(scene);
  if (badness(scene) > badness({})) gallery.worst.push_back(std::move(scene));
  return gallery;
}

void Gallery::append(Gallery later) {
  std::ranges::move(later.samples, std::back_inserter(samples));
  std::ranges::move(later.worst, std::back_inserter(worst));
  std::ranges::stable_sort(worst, std::greater{}, badness);
  worst.resize(std::min(worst.size(), kScenes));
}

}  // namespace dnv2::evaluation
