#include "commands/export/nvinfer.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "commands/export/deployment.h"
#include "detect/boxes/clustering.h"
#include "detect/detector/detector.h"
#include "image/network_input.h"

namespace dnv2::exporter {
namespace {

Size content_of(const Nvinfer& nvinfer, Size frame) {
  const Size input = nvinfer.input.size;
  return nvinfer.keeps_shape ? detect::scaled_to_fit(frame, input) : input;
}

// Returns the boxes of one class's cells, as DeepStream's built-in parser reads them.
std::vector<detect::Detection> parse_class(const device::Predictions& outputs, int class_index,
                                           float threshold, Size input) {
  const Size grid = outputs.grid;
  // The parser rounds the stride up, so its cells can cover more than the input.
  const Size covered{round_up(input.width, grid.width), round_up(input.height, grid.height)};
  const detect::Decoder decoder{covered, kDeployedCoding, {.clips_candidates = false}};
  std::vector<detect::Detection> cells =
      decoder.candidates(outputs, class_index, std::nextafter(threshold, 0.0F));
  const auto clip = [](float value, int side) {
    return value >= side ? side - 1 : std::max(value, 0.0F);
  };
  for (detect::Detection& cell : cells) {
    const auto [x1, y1, x2, y2] = cell.box;
    cell.box = {clip(x1, input.width), clip(y1, input.height), clip(x2, input.width),
                clip(y2, input.height)};
  }
  std::erase_if(cells,
                [](const auto& cell) { return cell.box.width() <= 0 || cell.box.height() <= 0; });
  return cells;
}

// Our NMS adds a pixel to each side's length, as TAO's does. DeepStream's does not.
std::vector<detect::Detection> plain_nms(std::vector<detect::Detection> cells, float iou) {
  const auto grown = [](std::vector<detect::Detection> boxes, float pixels) {
    for (detect::Detection& each : boxes) {
      each.box.x2 += pixels;
      each.box.y2 += pixels;
    }
    return boxes;
  };
  return grown(detect::cluster(grown(std::move(cells), -1), nms_above(0, iou)), 1);
}

}  // namespace

Nvinfer Nvinfer::from_config(const std::string& text) {
  Nvinfer nvinfer;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::string key = line.substr(0, line.find('='));
    std::istringstream value(line.substr(std::min(key.size() + 1, line.size())));
    if (key.starts_with("[class-attrs-")) nvinfer.classes.emplace_back();
    if (key == "pre-cluster-threshold") value >> nvinfer.classes.back().score;
    if (key == "nms-iou-threshold") value >> nvinfer.classes.back().iou;
    if (key == "net-scale-factor") value >> nvinfer.scale;
    if (key == "model-color-format") nvinfer.is_bgr = value.str() == "1";
    if (key == "maintain-aspect-ratio") value >> nvinfer.keeps_shape;
    if (char semicolon = 0; key == "infer-dims") {
      auto& [channels, size, stride] = nvinfer.input;
      value >> channels >> semicolon >> size.height >> semicolon >> size.width;
    }
  }
  return nvinfer;
}

Pixels Nvinfer::preprocess(image::RgbImage frame) const {
  const Size content = content_of(*this, frame.size);
  Pixels pixels = image::to_network_input(std::move(frame), content, input.size, input.channels,
                                          image::Filter::kBilinear);
  // The network divides its bytes by 255, so the right scale leaves them as they are.
  for (std::uint8_t& value : pixels)
    value = std::min(std::lrint(value * scale / kPixelScale), 255L);
  if (is_bgr && input.channels == 3) {
    for (std::size_t red = 0; red < pixels.size(); red += 3)
      std::swap(pixels[red], pixels[red + 2]);
  }
  return pixels;
}

std::vector<detect::Detection> Nvinfer::find_objects(const device::Predictions& outputs,
                                                     Size frame) const {
  std::vector<detect::Detection> objects;
  for (int index = 0; index < std::ssize(classes); ++index) {
    const auto [score, iou] = classes[index];
    std::ranges::copy(plain_nms(parse_class(outputs, index, score, input.size), iou),
                      std::back_inserter(objects));
  }
  return detect::in_source_pixels(std::move(objects), content_of(*this, frame), frame);
}

}  // namespace dnv2::exporter
