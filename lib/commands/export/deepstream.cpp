#include "commands/export/deepstream.h"

#include <fmt/format.h>

#include <array>
#include <string_view>

#include "base/error.h"
#include "commands/export/tensorrt.h"
#include "model/io/onnx_terms.h"

namespace dnv2::exporter {
namespace {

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
  if (engine.precision != Precision::kInt8) return {};
  return fmt::format(
      "{}int8-calib-file={}\n",
      engine.has_qdq ? "# TensorRT reads the ranges from the model, but nvinfer needs this file.\n"
                     : "",
      key_file_value(cache));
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
                                  const ConfigFiles& files) {
  constexpr std::array kNetworkModes = {0, 2, 1};  // indexed by Precision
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
      "# Bilinear resizing, as in training. The default is nearest neighbour.\n"
      "scaling-filter=1\n"
      "output-blob-names={};{}\n"
      "# NMS. DeepStream's DBSCAN is not TAO's, and loses many objects.\n"
      "cluster-mode=2\n",
      key_file_value(files.onnx), key_file_value(files.engine), key_file_value(files.labels),
      engine_batch_size(deployment, engine),
      kNetworkModes.at(static_cast<std::size_t>(engine.precision)), int8_keys(engine, files.cache),
      input_keys(deployment.graph.input_shape()), detector_keys(deployment),
      model_io::kOnnxCoverage, model_io::kOnnxBoxes);

  if (deployment.pixel_range) {
    const auto [fact, remedy] = describe_pixel_range(*deployment.pixel_range);
    text += fmt::format("\n# {}\n# {}\n# nvinfer cannot do this; the camera or the source must.\n",
                        fact, remedy);
  }
  const std::vector<std::string>& names = deployment.metadata.class_names;
  const std::vector<model_io::NmsThresholds> nms = nms_thresholds(deployment);
  for (std::size_t i = 0; i < nms.size(); ++i) {
    text +=
        fmt::format("\n# {:?}\n[class-attrs-{}]\npre-cluster-threshold={}\nnms-iou-threshold={}\n",
                    i < names.size() ? names[i] : "", i, nms[i].score, nms[i].iou);
  }
  return text;
}

}  // namespace dnv2::exporter
