// YOLO's files: the description of a dataset, and the labels of one image.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::data {

struct YoloDescription : ClassList {
  // Folders of images or lists of them, as the file spells them.
  std::vector<std::string> train;
  std::vector<std::string> validation;
  std::vector<std::string> test;
};

bool has_yaml_extension(const std::filesystem::path& path);

// Reads a data.yaml, or a text file with a name on each line. Throws InputError.
YoloDescription read_yolo_description(const std::filesystem::path& path);

// Whether it is a YAML file with `names`, as a data.yaml is and a run's args.yaml is not. A
// file that does not parse counts too, so that reading it reports the mistake.
bool is_yolo_description(const std::filesystem::path& path);

bool is_yolo_file(const std::filesystem::path& path);

// Reads the valid lines: "CLASS X Y WIDTH HEIGHT" about the centre, or "CLASS X Y X Y ..." for a
// polygon, in fractions of the image.
AnnotatedFrame read_yolo_image(const LabelledImage& pair, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
