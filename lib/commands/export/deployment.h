// A trained model, made ready for inference runtimes.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "commands/export/export.h"
#include "detect/detector/fitting.h"
#include "model/graph/fold.h"
#include "model/io/model_file.h"
#include "spec/experiment.h"

namespace dnv2::exporter {

// DeepStream and tao deploy decode boxes with this scale and offset, for every model.
inline constexpr spec::BoxCoding kDeployedCoding{.scale = 35, .offset = 0.5F};

// The files that DeepStream and trtexec need.
struct ConfigFiles {
  std::filesystem::path onnx;
  std::filesystem::path engine;
  std::filesystem::path cache;
  std::filesystem::path labels;
};

struct Deployment {
  std::filesystem::path file;
  graph::Graph graph;  // the network at the export's size, coding boxes as DeepStream expects
  graph::BoxRecoding recoding;
  graph::Graph trained;  // the network before those two changes, which the export is compared with
  // Whether export itself fits the input to the dataset's frames. It does not if the user chose the
  // size, nor for a model of crops unless the export is for DeepStream.
  bool suits_frames = true;
  model_io::Metadata metadata;
  std::optional<spec::Experiment> experiment;  // absent if none is given or recorded
  std::optional<int> batch_size;
  detect::Fitting fitting;
  std::optional<PixelRange> pixel_range;  // how training reduced 16-bit images to 8 bits
  // The ONNX file that engines are built from and named after: `file`, or a copy of it.
  std::filesystem::path engine_source = file;
};

// Reads the model and the spec, and throws InputError if they do not fit each other or the request.
Deployment prepare_deployment(const Request& request);

// Returns the network of the float ONNX file. INT8 ranges are named after its layers.
graph::Graph float_graph_of(const Deployment& deployment);

// Returns whether any class of the spec, which must be there, clusters with DBSCAN or HYBRID.
bool has_dbscan(const Deployment& deployment);

// Returns two sentences that say how a runtime must reduce 16-bit frames to the model's 8 bits.
std::array<std::string, 2> describe_pixel_range(PixelRange range);

// Returns each class's NMS thresholds, as inference would use them.
std::vector<model_io::NmsThresholds> nms_thresholds(const Deployment& deployment);

constexpr spec::Clustering nms_above(float score, float iou) {
  return {.algorithm = spec::ClusteringAlgorithm::kNms,
          .coverage_threshold = score,
          .nms_iou_threshold = iou};
}

}  // namespace dnv2::exporter
