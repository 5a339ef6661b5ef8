// Writes detections in the formats of labelling programs. Boxes are in pixels of the upright image.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/json_output.h"
#include "detect/boxes/decoder.h"
#include "spec/inference.h"

namespace dnv2::inference {

enum class LabelFormat { kKitti, kYolo, kCoco, kVoc };

using Objects = std::vector<detect::Detection>;

struct LabelledImage {
  std::filesystem::path name;  // its path within the dataset's folder of images
  Size size;
  std::span<const detect::Detection> objects;
};

// Returns a KITTI label line for each object, with its confidence as the 16th field.
std::string format_labels(const spec::Inference& spec, std::span<const detect::Detection> objects);

// These have no confidences, since the programs that read them allow none.
std::string format_yolo_labels(const spec::Inference& spec, const LabelledImage& image);
std::string format_voc_labels(const spec::Inference& spec, const LabelledImage& image);

// A class has the id that `category_ids` gives it, or else the lowest free one from 1.
std::string format_coco_file(const spec::Inference& spec,
                             const std::map<std::string, std::uint32_t>& category_ids,
                             std::span<const LabelledImage> images);

// These return classes.txt and YOLO's data.yaml.
std::string format_class_list(const spec::Inference& spec);
std::string format_yolo_description(const spec::Inference& spec);

Json objects_as_json(const spec::Inference& spec, std::span<const detect::Detection> objects);

}  // namespace dnv2::inference
