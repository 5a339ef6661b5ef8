#include "commands/export/sample.h"

#include <nlohmann/json.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <cstdint>
#include <vector>

#include "base/log.h"
#include "commands/export/runner.h"
#include "detect/detector/detector.h"
#include "image/encode.h"
#include "image/network_input.h"
#include "image/planes.h"
#include "model/io/onnx_terms.h"

namespace dnv2::exporter {
namespace {

// A JSON type that keeps keys in order, and prints floats at single precision.
using SampleJson = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                        std::int64_t, std::uint64_t, float>;

Pixels read_pixels(const std::filesystem::path& image, const Deployment& deployment) {
  const image::ImageFile file = image::list_images(image, deployment.pixel_range).front();
  log::info("The sample is a copy of {}", file.path.string());
  const graph::FeatureShape& input = deployment.graph.input_shape();
  return image::to_network_input(image::read_rgb(file),
                                 deployment.fitting.content_within(file.size, input.size),
                                 input.size, input.channels, deployment.fitting.filter());
}

// Draws a test image that differs between channels and axes, so that a wrong layout is noticed.
Pixels draw_pattern(const graph::FeatureShape& input) {
  Pixels pixels;
  for (int y = 0; y < input.size.height; ++y) {
    for (int x = 0; x < input.size.width; ++x) {
      for (int channel = 0; channel < input.channels; ++channel) {
        pixels.push_back((x / 24 * 67 + y / 40 * 101 + x) * (channel + 1) % 256);
      }
    }
  }
  return pixels;
}

// Clusters with NMS as the nodes added by --decode do.
std::vector<detect::Detection> decode_as_in_graph(const Deployment& deployment,
                                                  const device::Predictions& predictions) {
  detect::Postprocessing settings{
      {deployment.graph.input_shape().size, kDeployedCoding, detect::kInference},
      deployment.graph.class_count()};
  for (const auto [score, iou] : nms_thresholds(deployment)) {
    settings.classes.push_back({static_cast<int>(settings.classes.size()), nms_above(score, iou)});
  }
  return find_detections(settings, predictions);
}

std::string encode_png(Pixels pixels, const graph::FeatureShape& input) {
  const cv::Mat image(input.size.height, input.size.width, CV_8UC(input.channels), pixels.data());
  return image::encode_image(image, ".png");
}

SampleJson describe_classes(const Deployment& deployment) {
  SampleJson classes = SampleJson::array();
  for (const auto [score, iou] : nms_thresholds(deployment)) {
    classes.push_back({{"name", deployment.metadata.class_names[classes.size()]},
                       {"score_threshold", score},
                       {"iou_threshold", iou}});
  }
  return classes;
}

SampleJson describe_detections(const std::vector<detect::Detection>& detections) {
  SampleJson list = SampleJson::array();
  for (const auto& [class_index, box, confidence] : detections) {
    list.push_back(
        {{"class", class_index}, {"score", confidence}, {"box", {box.x1, box.y1, box.x2, box.y2}}});
  }
  return list;
}

}  // namespace

std::map<std::string, std::string> make_sample(const Deployment& deployment,
                                               const graph::Graph& graph,
                                               const std::filesystem::path& image,
                                               device::Backend& backend) {
  const graph::FeatureShape input = graph.input_shape();
  const Pixels pixels = image.empty() ? draw_pattern(input) : read_pixels(image, deployment);
  const device::Predictions predictions = Runner(backend, graph).predict(pixels);
  const std::vector<detect::Detection> detections = decode_as_in_graph(deployment, predictions);

  std::map<std::string, std::string> files = {{"input.png", encode_png(pixels, input)}};
  SampleJson tensors;
  const auto add_tensor = [&](const char* name, const char* file, graph::LayerId layer,
                              const std::vector<float>& values) {
    const auto [channels, size, stride] = graph[layer].shape;
    tensors[name] = {{"file", file}, {"shape", {1, channels, size.height, size.width}}};
    files[file].assign(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  };
  add_tensor(model_io::kOnnxInput, "input.bin", 0, image::to_planes(pixels, input.channels));
  add_tensor(model_io::kOnnxCoverage, "output_cov.bin", graph.coverage_head(),
             predictions.coverage);
  add_tensor(model_io::kOnnxBoxes, "output_bbox.bin", graph.box_head(), predictions.boxes);

  const SampleJson description = {{"tensors", tensors},
                                  {"classes", describe_classes(deployment)},
                                  {"detections", describe_detections(detect::in_source_pixels(
                                                     detections, input.size, input.size))}};
  files["sample.json"] =
      description.dump(2, ' ', /*ensure_ascii=*/false, SampleJson::error_handler_t::replace) + '\n';
  return files;
}

}  // namespace dnv2::exporter
