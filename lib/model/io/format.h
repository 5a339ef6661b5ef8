// Constants and checks shared by the readers and writers of model files.
#pragma once

#include <limits>
#include <optional>
#include <sstream>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "model/graph/limits.h"
#include "model/io/model_file.h"

namespace dnv2::model_io {

// Raise the format version only for a change that older releases would misread.
inline constexpr int kFormatVersion = 1;

inline void refuse_newer_format(double version) {
  if (version > kFormatVersion) {
    throw InputError("has format version {}, and this program reads up to {}; use a newer release",
                     version, kFormatVersion);
  }
}

// Our attributes on HDF5's root group, and our metadata in ONNX. Other programs ignore them.
inline constexpr const char* kVersionAttribute = "dnv2_format_version";
inline constexpr const char* kClassNamesAttribute = "dnv2_class_names";
inline constexpr const char* kSpecAttribute = "dnv2_spec";
// The box head's recoding is stored only in ONNX files.
inline constexpr const char* kBoxRecodingAttribute = "dnv2_box_recoding";
// The range of 16-bit images is stored only in ONNX files, for runtimes. We read it from the spec.
inline constexpr const char* kPixelRangeAttribute = "dnv2_pixel_range";
// The size of the training images, which a file need not record.
inline constexpr const char* kFramesAttribute = "dnv2_training_frames";
// The best thresholds, which a file has only if they were measured.
inline constexpr const char* kThresholdsAttribute = "dnv2_thresholds";

// The thresholds are stored as JSON, with an entry for each class: [{"nms":0.31,"dbscan":0}].
std::string format_thresholds(const std::vector<BestThreshold>& thresholds);
std::vector<BestThreshold> parse_thresholds(const std::string& text, std::size_t classes);

// Formats the size of the training images for a model file: "1242x375", or "500x375 varied" if
// their sizes vary.
inline std::string format_frames(const TrainingFrames& frames) {
  return fmt::format("{}x{}{}", frames.size.width, frames.size.height,
                     frames.vary ? " varied" : "");
}

inline std::optional<TrainingFrames> parse_frames(const std::string& text) {
  if (text.empty()) return std::nullopt;
  TrainingFrames frames{.vary = text.ends_with(" varied")};
  char cross = 0;
  std::istringstream(text) >> frames.size.width >> cross >> frames.size.height;
  const auto [width, height] = frames.size;
  if (format_frames(frames) != text || width < 1 || height < 1 ||
      width > std::numeric_limits<int>::max() / 16 / height) {
    throw InputError("its {} is damaged", kFramesAttribute);
  }
  return frames;
}

// Return the padding that TAO's "same" adds on every side of a window of this size.
constexpr int same_conv_padding(int size) { return size / 2; }
constexpr int same_pool_padding(int size) { return (size - 1) / 2; }

// Returns whether "same" padding is symmetric for a depthwise convolution with this window. TAO
// uses TensorFlow's "same" for those layers, not its own.
constexpr bool has_same_depthwise_padding(const Window& window) {
  return window.stride == 1 && window.size % 2 == 1;
}

// Throws InputError unless the graph read from a file ends in DetectNet_v2's two heads.
inline void check_heads(const graph::Graph& graph) {
  const auto is_conv_with = [](const graph::Layer& layer, Activation activation) {
    const auto* conv = std::get_if<graph::Conv>(&layer.kind);
    return conv != nullptr && conv->activation == activation;
  };
  const graph::Layer& boxes = graph[graph.box_head()];
  if (!is_conv_with(graph[graph.coverage_head()], Activation::kSigmoid) ||
      !is_conv_with(boxes, Activation::kLinear) ||
      boxes.shape.channels != 4 * graph.class_count() || boxes.shape.size != graph.grid()) {
    throw InputError(
        "its heads are not DetectNet_v2's: {} must be a convolution with a sigmoid, and {} a "
        "linear one with four times the channels, on the same grid",
        graph::kCoverageHead, graph::kBoxHead);
  }
}

using graph::kMaxExtent;
using graph::kMaxFileBytes;
using graph::kMaxLayers;
using graph::kMaxTextBytes;
using graph::kMaxWindow;

}  // namespace dnv2::model_io
