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

  const Box whole{0, 0, static_cast<float>(frame.size.width),
                  static_cast<float>(frame.size.height)};
  Scene scene{frame.image_path, frame.size, loader::to_network(preprocessing, frame.size, whole)};
  scene.orientation = frame.orientation;
  Scores scores;
  scores.frames.push_back(
      {detect::match_frame(experiment, loader::scored_labels(experiment, frame), detections, traces,
                           scene.boxes, loader::visible_ignored_boxes(preprocessing, frame))});
  scores.traces = std::move(traces);
  scores.gallery = Gallery::of(std::move(scene), index, frames.size());
  return scores;
}

Evaluation summarize(const spec::Experiment& experiment, Scores scores) {
  std::vector<FrameScore>& frames = scores.frames;
  std::vector<detect::FrameMatches> matches;
  double cost = 0;
  for (FrameScore& frame : frames) {
    matches.push_back(std::move(frame.matches));
    cost += frame.cost;
  }
  const auto middle = frames.begin() + std::ssize(frames) / 2;
  std::ranges::nth_element(frames, middle, {}, &FrameScore::time);

  Evaluation evaluation{.metrics = detect::compute_metrics(experiment, matches),
                        .cost = cost / frames.size(),
                        .median_time = middle->time,
                        .gallery = std::move(scores.gallery)};
  evaluation.diagnoses = diagnose(experiment, evaluation.metrics, scores.traces);
  return evaluation;
}

}  // namespace dnv2::evaluation
