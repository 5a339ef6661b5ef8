#include "commands/export/check_set.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "detect/targets/task_cost.h"
#include "evaluation/evaluator.h"
#include "model/graph/quantize.h"

namespace dnv2::exporter {
namespace {

data::Split checked_split(const spec::Experiment& experiment) {
  return experiment.dataset.has_validation() ? data::Split::kValidation : data::Split::kTraining;
}

// Runs the trained model just as `evaluate` does.
Matches evaluated_matches(const graph::Graph& graph, const spec::Experiment& experiment,
                          std::span<const data::Frame> frames, device::Backend& backend) {
  const runtime::Network network(
      backend, with_input_size(graph, experiment.augmentation.preprocessing.output_size),
      device::DataType::kFloat32);
  const auto weights =
      detect::class_weights(experiment, detect::initial_objective_weights(experiment));
  evaluation::Scores scores = evaluation::Evaluator(experiment, frames, network, /*threads=*/1)
                                  .score(weights, [](std::size_t /*done*/) { return true; });
  Matches matches;
  for (evaluation::FrameScore& frame : scores.frames) matches.push_back(std::move(frame.matches));
  return matches;
}

// Runs the trained model by DeepStream's rules, with the settings that a right config has.
FrameObjects objects_by_nvinfer(const Deployment& deployment, const CheckSet& set,
                                device::Backend& backend) {
  const Nvinfer right{.input = deployment.graph.input_shape(),
                      .scale = kPixelScale,
                      .keeps_shape = deployment.fitting.keeps_shape(),
                      .classes = nms_thresholds(deployment)};
  return set.run(without_quantization(deployment.graph), right, backend);
}

// Makes labels of the clearest detections. Those near their threshold may fall on either side of it
// after any rounding, so they count neither as missed nor as false.
void label_with(const std::vector<detect::Detection>& objects,
                std::span<const model_io::NmsThresholds> thresholds, data::Frame& frame) {
  constexpr float kMargin = 0.05F;
  for (const auto& [class_index, box, confidence] : objects) {
    const float lead = confidence - thresholds[class_index].score;
    if (lead > kMargin) {
      frame.boxes.push_back({class_index, box});
    } else if (lead > -kMargin) {
      frame.ignored.push_back({class_index, box});
    }
  }
}

image::RgbImage as_rgb(const Pixels& pixels, const graph::FeatureShape& shape) {
  image::RgbImage image{shape.size, {}};
  for (const std::uint8_t value : pixels) {
    image.pixels.insert(image.pixels.end(), 3 / shape.channels, value);
  }
  return image;
}

std::string count_images(std::size_t count, std::string_view kind) {
  return fmt::format("{} {} {}", count, kind, noun_for(static_cast<std::int64_t>(count), "image"));
}

}  // namespace

FrameObjects CheckSet::run(const graph::Graph& graph, Nvinfer nvinfer,
                           device::Backend& backend) const {
  for (model_io::NmsThresholds& each : nvinfer.classes) each.score = kLeastCheckedScore;
  Runner runner(backend, graph);
  FrameObjects objects;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const device::Predictions outputs = runner.predict(nvinfer.preprocess(read(i)));
    objects.push_back(nvinfer.find_objects(outputs, frames[i].size));
  }
  return objects;
}

Matches CheckSet::match(const FrameObjects& objects) const {
  Matches matches;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    matches.push_back(
        evaluation::score_found_objects(experiment, frames, i, objects[i]).frames[0].matches);
  }
  return matches;
}

Score CheckSet::score(Matches matches, std::span<const model_io::NmsThresholds> thresholds) const {
  const auto coco = [&] {
    return detect::compute_metrics(experiment, matches).coco.value_or(detect::CocoPrecision{});
  };
  const detect::CocoPrecision whole = coco();
  for (detect::FrameMatches& frame : matches) {
    for (std::size_t c = 0; c < frame.size(); ++c) {
      std::erase_if(frame[c].coco_results,
                    [&](const auto& result) { return result.confidence < thresholds[c].score; });
    }
  }
  return {100 * whole.ap50, 100 * whole.ap50_95, 100 * coco().ap50};
}

double CheckSet::resolution() const {
  double sum = 0;
  int classes = 0;
  for (const detect::ClassMetrics& target : detect::compute_metrics(experiment, trained).classes) {
    if (!target.coco) continue;
    sum += 100.0 / static_cast<double>(target.labels + target.excluded_labels);
    ++classes;
  }
  return classes > 0 ? sum / classes : 0;
}

std::vector<data::Frame> load_checked_frames(const spec::Experiment& experiment) {
  std::vector<data::Frame> all = load_split(experiment, checked_split(experiment));
  const std::size_t count = std::min(all.size(), kMostCheckedImages);
  std::vector<data::Frame> chosen;
  chosen.reserve(count);
  for (std::size_t i = 0; i < count; ++i) chosen.push_back(std::move(all[i * all.size() / count]));
  return chosen;
}

CheckSet labelled_check_set(const Deployment& deployment, std::vector<data::Frame> frames,
                            device::Backend& backend) {
  spec::Experiment evaluated = *deployment.experiment;
  evaluated.augmentation.preprocessing.output_size = deployment.trained.input_shape().size;
  evaluated.training.batch_size = 1;
  CheckSet set{.description = count_images(frames.size(), split_name(checked_split(evaluated))),
               .experiment = evaluated,
               .frames = frames};
  set.read = [held = std::move(frames), input = evaluated.augmentation.preprocessing](
                 std::size_t i) { return image::read_rgb(image_of(held[i], input)); };
  const std::vector<model_io::NmsThresholds> nms = nms_thresholds(deployment);
  for (std::size_t c = 0; c < nms.size(); ++c) {
    set.experiment.classes[c].clustering = nms_above(kLeastCheckedScore, nms[c].iou);
  }
  if (deployment.suits_frames) {
    set.experiment.augmentation.preprocessing.output_size = deployment.graph.input_shape().size;
  }
  set.trained = evaluated_matches(without_quantization(deployment.trained), set.experiment,
                                  set.frames, backend);
  set.measured =
      best_thresholds(set.experiment, detect::compute_metrics(set.experiment, set.trained));

  if (has_dbscan(deployment) || is_quantized(deployment.trained)) {
    set.evaluated_ap50 =
        set.score(evaluated_matches(deployment.trained, evaluated, set.frames, backend), nms).ap50;
  }
  // The input may be meant for other frames than these, so its size is not held against the export:
  // the trained model then sees the frames at that size too.
  if (!deployment.suits_frames) {
    set.evaluated_ap50 = set.evaluated_ap50.value_or(set.score(set.trained, nms).ap50);
    set.trained = set.match(objects_by_nvinfer(deployment, set, backend));
  }
  return set;
}

CheckSet unlabelled_check_set(const Deployment& deployment, std::vector<Pixels> images,
                              device::Backend& backend) {
  const graph::FeatureShape input = deployment.graph.input_shape();
  CheckSet set{.description = count_images(images.size(), "calibration"),
               .has_labels = false,
               .frames = std::vector(images.size(), data::Frame{.size = input.size})};
  set.experiment.augmentation.preprocessing.output_size = input.size;
  set.experiment.classes.resize(deployment.graph.class_count());
  set.read = [input, held = std::move(images)](std::size_t i) { return as_rgb(held[i], input); };

  const FrameObjects objects = objects_by_nvinfer(deployment, set, backend);
  const std::vector<model_io::NmsThresholds> thresholds = nms_thresholds(deployment);
  for (std::size_t i = 0; i < objects.size(); ++i)
    label_with(objects[i], thresholds, set.frames[i]);
  set.trained = set.match(objects);
  return set;
}

}  // namespace dnv2::exporter
