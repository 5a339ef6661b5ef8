#include "evaluation/scores.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "data/loader/boxes.h"

namespace dnv2::evaluation {

void Scores::append(Scores later) {
  std::ranges::move(later.frames, std::back_inserter(frames));
  traces.resize(std::max(traces.size(), later.traces.size()));
  for (std::size_t c = 0; c < later.traces.size(); ++c) traces[c].merge(later.traces[c]);
  gallery.append(std::move(later.gallery));
}

Scores score_detections(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                        std::size_t index, std::span<const detect::Detection> detections,
                        std::vector<detect::Trace> traces) {
  const spec::Preprocessing& preprocessing = experiment.augmentation.preprocessing;
  const data::Frame& frame = frames[index];
  traces.resize(experiment.classes.size());
  for (const LabelledBox& label : frame.boxes) ++traces[label.class_index].recorded_labels;

  Scene scene{frame.image_path, frame.size,
              loader::to_network(preprocessing, frame.size, Box::covering(frame.size))};
  scene.orientation = frame.orientation;
  Scores scores;
  scores.frames.push_back(
      {detect::match_frame(experiment, loader::scored_labels(experiment, frame), detections, traces,
                           scene.boxes, loader::visible_ignored_boxes(preprocessing, frame)),
       boxes_to_analyse(experiment, frame, detections)});
  scores.traces = std::move(traces);
  scores.gallery = Gallery::of(std::move(scene), index, frames.size());
  return scores;
}

Scores score_found_objects(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                           std::size_t index, std::span<const detect::Detection> objects,
                           std::vector<detect::Trace> traces) {
  std::vector<detect::Detection> visible;
  for (const auto& [class_index, box, confidence] : objects) {
    // Skip a detection outside the crop: its label was cropped too, so it would count as false.
    if (const auto part =
            loader::visible_part(experiment.augmentation.preprocessing, frames[index].size, box)) {
      visible.push_back({class_index, *part, confidence});
    }
  }
  return score_detections(experiment, frames, index, visible, std::move(traces));
}

Evaluation summarize(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                     Scores scores) {
  std::vector<detect::FrameMatches> matches;
  std::vector<detect::FrameBoxes> boxes;
  std::optional<double> cost;
  for (FrameScore& frame : scores.frames) {
    matches.push_back(std::move(frame.matches));
    boxes.push_back(std::move(frame.boxes));
    if (frame.cost) cost = cost.value_or(0) + *frame.cost;
  }
  if (cost) *cost /= scores.frames.size();
  const auto middle = scores.frames.begin() + std::ssize(scores.frames) / 2;
  std::ranges::nth_element(scores.frames, middle, {}, &FrameScore::time);

  Evaluation evaluation{.metrics = detect::compute_metrics(experiment, matches),
                        .cost = cost,
                        .median_time = middle->time,
                        .gallery = std::move(scores.gallery)};
  evaluation.diagnoses = diagnose(experiment, evaluation.metrics, scores.traces);
  evaluation.errors = analyse_errors(experiment, frames, boxes, evaluation.metrics);
  return evaluation;
}

}  // namespace dnv2::evaluation
