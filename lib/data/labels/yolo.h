// YOLO's files: the description of a dataset, and the labels of one image.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/geometry.h"
#include "data/labels/annotations.h"

namespace dnv2::data {

struct YoloDescription {
  std::map<int, std::string> names;  // if empty, the classes are class_0, class_1, ...
  bool has_keypoints = false;
  // Folders of images or lists of them, as the file spells them.
  std::vector<std::string> train;
  std::vector<std::string> validation;
  std::vector<std::string> test;
};

bool has_yaml_extension(const std::filesystem::path& path);

// Reads a data.yaml, or a text file with a name on each line. Throws InputError.
YoloDescription read_yolo_description(const std::filesystem::path& path);

// The objects of the sound lines: "CLASS X Y WIDTH HEIGHT" about the centre, or "CLASS X Y X Y ..."
// for a polygon, in fractions of `image`.
std::vector<Object> read_yolo_labels(const std::filesystem::path& path, Size image,
                                     const YoloDescription& description,
                                     LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
