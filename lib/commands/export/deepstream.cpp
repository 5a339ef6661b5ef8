#include "commands/export/deepstream.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.h"
#include "base/log.h"
#include "commands/export/tensorrt.h"
#include "model/io/onnx_terms.h"

namespace dnv2::exporter {
namespace {

using spec::ClusteringAlgorithm;

// Escapes a path for use as a value in a GLib key file, the format of DeepStream's configs.
std::string key_file_value(const std::filesystem::path& file) {
  constexpr std::string_view kSpecial = "\\\n\r\t";
  constexpr std::array kEscapes = {"\\\\", "\\n", "\\r", "\\t"};
  std::string value;
  for (const char letter : file.string()) {
    if (const std::size_t at = kSpecial.find(letter); at != kSpecial.npos) {
      value += kEscapes.at(at);
    } else if (letter == ' ' && value.empty()) {
      value += "\\s";
    } else {
      value += letter;
    }
  }
  return value;
}

std::string int8_keys(const EngineSettings& engine, const std::filesystem::path& cache) {
  if (engine.has_qdq) return "# The model has its ranges in Q/DQ nodes, and needs no cache.\n";
  if (!engine.uses_cache()) return {};
  return fmt::format("int8-calib-file={}\n", key_file_value(cache));
}

std::string input_keys(const graph::FeatureShape& input) {
  return fmt::format(
      "net-scale-factor=0.00392156862745098\n"
      "offsets={}\n"
      "infer-dims={};{};{}\n",
      input.channels == 1 ? "0" : "0.0;0.0;0.0", input.channels, input.size.height,
      input.size.width);
}

std::string detector_keys(const Deployment& deployment) {
  const graph::Graph& graph = deployment.graph;
  return fmt::format(
      "network-type=0\n"
      "num-detected-classes={}\n"
      "model-color-format={}\n"
      "maintain-aspect-ratio={:d}\n"
      "output-tensor-meta=0\n",
      graph.class_count(), graph.input_shape().channels == 1 ? 2 : 0,
      deployment.fitting.keeps_shape());
}

ClusteringAlgorithm common_algorithm(const spec::Experiment& experiment) {
  const ClusteringAlgorithm first = experiment.classes.front().clustering.algorithm;
  const auto agrees = [&](const auto& target) { return target.clustering.algorithm == first; };
  if (std::ranges::all_of(experiment.classes, agrees)) return first;
  log::warning(
      "DeepStream has one clustering algorithm for all classes, and the spec has several; "
      "the config uses NMS");
  return ClusteringAlgorithm::kNms;
}

std::string class_keys(ClusteringAlgorithm algorithm, const spec::Clustering& given,
                       model_io::NmsThresholds nms) {
  if (algorithm == ClusteringAlgorithm::kNms) {
    return fmt::format("pre-cluster-threshold={}\nnms-iou-threshold={}\n", nms.score, nms.iou);
  }
  // With minBoxes=0, DeepStream would not cluster at all.
  std::string keys = fmt::format(
      "pre-cluster-threshold={}\neps={}\nminBoxes=1\ndbscan-min-score={}\ndetected-min-h={}\n",
      given.coverage_threshold, given.dbscan_eps,
      std::max(given.dbscan_min_samples, given.dbscan_confidence_threshold),
      given.minimum_bounding_box_height);
  if (algorithm == ClusteringAlgorithm::kHybrid) {
    keys += fmt::format("nms-iou-threshold={}\npost-cluster-threshold={}\n", nms.iou, nms.score);
  }
  return keys;
}

// Returns notes on how DeepStream's clustering differs from ours, for the log and the config.
std::vector<std::string_view> differences(ClusteringAlgorithm algorithm) {
  if (algorithm == ClusteringAlgorithm::kNms) {
    return {
        "DeepStream's NMS clips boxes first and adds no pixel to their sides, so a few may "
        "differ."};
  }
  return {"DeepStream's DBSCAN is its own, so check eps on your video, or use NMS.",
          "dbscan_confidence_threshold has no equivalent; dbscan-min-score is at least as high.",
          "detected-min-h counts pixels of the frame, and the spec those of the network's input."};
}

}  // namespace

std::string format_label_file(const Deployment& deployment) {
  std::string text;
  for (const std::string& name : deployment.metadata.class_names) {
    if (name.find_first_of(";\r\n") != name.npos) {
      throw InputError("DeepStream would split the class name {:?} in two; rename it in the spec",
                       name);
    }
    text += name + '\n';
  }
  return text;
}

std::string format_tao_fragment(const Deployment& deployment) {
  return input_keys(deployment.graph.input_shape()) + "tlt-model-key=\n" +
         detector_keys(deployment);
}

std::string format_nvinfer_config(const Deployment& deployment, const EngineSettings& engine,
                                  const std::filesystem::path& labels,
                                  const std::filesystem::path& cache) {
  constexpr std::array kNetworkModes = {0, 2, 1};  // indexed by Precision
  constexpr std::array kClusterModes = {1, 2, 3};  // indexed by ClusteringAlgorithm
  const spec::Experiment& experiment = *deployment.experiment;
  const ClusteringAlgorithm algorithm = common_algorithm(experiment);

  std::string text = fmt::format(
      "# For nvinfer. Paths start from this file's folder.\n"
      "[property]\n"
      "gpu-id=0\n"
      "gie-unique-id=1\n"
      "process-mode=1\n"
      "interval=0\n"
      "onnx-file={}\n"
      "model-engine-file={}\n"
      "labelfile-path={}\n"
      "batch-size={}\n"
      "# 0 is FP32, 1 is INT8, and 2 is FP16.\n"
      "network-mode={}\n"
      "{}{}{}"
      "output-blob-names={};{}\n"
      "# 1 is DBSCAN, 2 is NMS, and 3 is DBSCAN and then NMS.\n"
      "cluster-mode={}\n\n",
      key_file_value(deployment.engine_source.filename()),
      key_file_value(default_engine_file(deployment, engine).filename()), key_file_value(labels),
      engine_batch_size(deployment, engine),
      kNetworkModes.at(static_cast<std::size_t>(engine.precision)), int8_keys(engine, cache),
      input_keys(deployment.graph.input_shape()), detector_keys(deployment),
      model_io::kOnnxCoverage, model_io::kOnnxBoxes,
      kClusterModes.at(static_cast<std::size_t>(algorithm)));

  if (deployment.pixel_range) {
    const auto [fact, remedy] = describe_pixel_range(*deployment.pixel_range);
    text += fmt::format("# {}\n# {}\n# nvinfer cannot do this; the camera or the source must.\n\n",
                        fact, remedy);
  }
  for (const std::string_view difference : differences(algorithm)) {
    log::info("{}", difference);
    text += fmt::format("# {}\n", difference);
  }
  const std::vector<model_io::NmsThresholds> nms = nms_thresholds(deployment);
  for (std::size_t i = 0; i < experiment.classes.size(); ++i) {
    const spec::TargetClass& target = experiment.classes[i];
    text += fmt::format("\n# {}\n[class-attrs-{}]\n{}", target.name, i,
                        class_keys(algorithm, target.clustering, nms[i]));
  }
  return text;
}

}  // namespace dnv2::exporter
