// Imitates what DeepStream's nvinfer does before and after the network, as a config tells it to.
// docs/deploy.md#deepstreams-rules lists the rules.
#pragma once

#include <string>
#include <vector>

#include "commands/export/runner.h"
#include "detect/boxes/decoder.h"
#include "image/image_files.h"
#include "model/io/onnx_writer.h"

namespace dnv2::exporter {

inline constexpr double kPixelScale = 1.0 / 255;  // the net-scale-factor of every model

struct Nvinfer {
  graph::FeatureShape input;
  double scale = 1;  // the factor on a pixel's bytes
  bool is_bgr = false;
  bool keeps_shape = false;
  std::vector<model_io::NmsThresholds> classes;

  // Reads a config that format_nvinfer_config() wrote.
  static Nvinfer from_config(const std::string& text);

  // Returns the network's input for a frame. Values that would be above 1 are clamped.
  Pixels preprocess(image::RgbImage frame) const;

  // Parses and clusters the network's outputs. The boxes are in pixels of the frame.
  std::vector<detect::Detection> find_objects(const device::Predictions& outputs, Size frame) const;
};

}  // namespace dnv2::exporter
