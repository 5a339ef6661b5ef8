#include "evaluation/error_analysis.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "data/loader/boxes.h"

namespace dnv2::evaluation {
namespace {

// A class that never matched has no best threshold of its own, and takes the highest of the others.
std::vector<float> thresholds_for_analysis(const detect::Metrics& metrics) {
  float highest = 0;
  for (const detect::ClassMetrics& target : metrics.classes) {
    if (target.best_f1) highest = std::max(highest, target.best_f1->threshold);
  }
  std::vector<float> thresholds;
  thresholds.reserve(metrics.classes.size());
  for (const detect::ClassMetrics& target : metrics.classes) {
    thresholds.push_back(target.best_f1 ? target.best_f1->threshold : highest > 0 ? highest : 0.5F);
  }
  return thresholds;
}

}  // namespace

detect::FrameBoxes boxes_to_analyse(const spec::Experiment& experiment, const data::Frame& frame,
                                    std::span<const detect::Detection> detections) {
  const spec::Preprocessing& preprocessing = experiment.augmentation.preprocessing;
  detect::FrameBoxes boxes{.ignored = frame.ignored};
  const Box placed = loader::to_network(preprocessing, frame.size, Box::covering(frame.size));
  const auto in_image = [&](const Box& box) {
    const Box moved = box.moved_by(-placed.x1, -placed.y1);
    const float across = frame.size.width / placed.width();
    const float down = frame.size.height / placed.height();
    return Box{moved.x1 * across, moved.y1 * down, moved.x2 * across, moved.y2 * down};
  };
  for (const auto& [class_index, box] : loader::scored_labels(experiment, frame)) {
    boxes.labels.push_back({class_index, in_image(box)});
  }
  std::vector<detect::Detection> ranked;
  for (const auto& [class_index, box, confidence] : detections) {
    if (std::isfinite(confidence + box.area()))
      ranked.push_back({class_index, in_image(box), confidence});
  }
  std::ranges::stable_sort(ranked, std::greater{}, &detect::Detection::confidence);
  // Every frame's boxes are held at once, and those far down change nothing.
  const std::size_t most =
      3 * std::max(detect::most_scored_detections(preprocessing.tiles), boxes.labels.size());
  boxes.detections.assign(ranked.begin(),
                          ranked.begin() + std::min<std::ptrdiff_t>(std::ssize(ranked), most));
  return boxes;
}

ErrorAnalysis analyse_errors(const spec::Experiment& experiment,
                             std::span<const data::Frame> frames,
                             std::span<const detect::FrameBoxes> boxes,
                             const detect::Metrics& metrics) {
  const spec::Preprocessing& preprocessing = experiment.augmentation.preprocessing;
  const auto classes = static_cast<int>(experiment.classes.size());
  const std::size_t most = detect::most_scored_detections(preprocessing.tiles);
  const std::vector<float> thresholds = thresholds_for_analysis(metrics);
  ErrorAnalysis analysis{.costs = cost_of_errors(boxes, classes, most),
                         .sizes = precision_by_size(boxes, classes, most),
                         .confusion = count_confusion(boxes, thresholds)};
  for (const detect::Suspect& suspect : find_suspects(boxes, thresholds)) {
    analysis.suspects.push_back({suspect, image_of(frames[suspect.frame], preprocessing)});
  }
  return analysis;
}

}  // namespace dnv2::evaluation
