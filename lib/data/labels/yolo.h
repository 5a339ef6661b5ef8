// YOLO's files: the description of a dataset, and the labels of one image.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::data {

struct YoloDescription : ClassList {
  std::string folder;  // the `path` key, which the paths below start from
  // Each split's image folders or image lists, as written in the data.yaml.
  std::vector<std::string> train;
  std::vector<std::string> validation;
  std::vector<std::string> test;
};

bool has_yaml_extension(const std::filesystem::path& path);

// Reads a data.yaml, or a text file with a name on each line. Throws InputError.
YoloDescription read_yolo_description(const std::filesystem::path& path);

// Returns whether a file is YAML with `names`, as a data.yaml is and a run's args.yaml is not. YAML
// that does not parse counts too, so that reading it reports the mistake.
bool is_yolo_description(const std::filesystem::path& path);

// Reads the valid lines of a YOLO label file: "CLASS X Y WIDTH HEIGHT" with X Y the box's centre,
// or "CLASS X Y X Y ..." for a polygon. Coordinates are fractions of the image.
AnnotatedFrame read_yolo_image(const LabelledImage& pair, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
