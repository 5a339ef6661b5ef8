// The images that an export is checked on, and what the trained model scores on them.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "commands/export/deployment.h"
#include "commands/export/nvinfer.h"
#include "commands/export/runner.h"
#include "data/records/split.h"
#include "detect/metrics/metrics.h"
#include "image/image_files.h"

namespace dnv2::exporter {

// More images would take minutes on a CPU, and tell little more.
inline constexpr std::size_t kMostCheckedImages = 200;
// Detections are scored down to this coverage, so that an AP has its whole curve.
inline constexpr float kLeastCheckedScore = 0.01F;

// COCO's figures, in percent.
struct Score {
  double ap50 = 0;
  double ap50_95 = 0;
  double ap50_at_thresholds = 0;  // of only those detections that the config lets pass
};

using FrameObjects = std::vector<std::vector<detect::Detection>>;  // in pixels of each frame
using Matches = std::vector<detect::FrameMatches>;

struct CheckSet {
  std::string description;  // such as "190 validation images"
  // Without labels, the trained model's confident detections stand in for them.
  bool has_labels = true;
  spec::Experiment experiment;
  std::vector<data::Frame> frames;
  std::function<image::RgbImage(std::size_t frame)> read;
  // The trained model's, with NMS. It runs in floating point, since its own ranges may be the
  // fault.
  Matches trained;
  std::vector<BestThreshold> measured;  // the best thresholds for NMS; none without labels
  // What `evaluate` gives, if it has another clustering, input size or precision.
  std::optional<double> evaluated_ap50;

  // Runs a network on the frames as `nvinfer` says, but down to kLeastCheckedScore.
  FrameObjects run(const graph::Graph& graph, Nvinfer nvinfer, device::Backend& backend) const;
  Matches match(const FrameObjects& objects) const;
  Score score(Matches matches, std::span<const model_io::NmsThresholds> thresholds) const;
  // Returns the points of mAP that one object of each class is worth. A smaller loss may be chance.
  double resolution() const;
};

// Returns the spec's validation frames, or its training frames if it has no others. Throws
// InputError if the dataset is not there.
std::vector<data::Frame> load_checked_frames(const spec::Experiment& experiment);

CheckSet labelled_check_set(const Deployment& deployment, std::vector<data::Frame> frames,
                            device::Backend& backend);

// Returns a set of images that already have the size of the export's input.
CheckSet unlabelled_check_set(const Deployment& deployment, std::vector<Pixels> images,
                              device::Backend& backend);

}  // namespace dnv2::exporter
