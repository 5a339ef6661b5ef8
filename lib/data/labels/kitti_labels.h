// One KITTI label file: a line for each object, of 15 fields.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/geometry.h"
#include "data/labels/annotations.h"

namespace dnv2::data {

// Returns the objects of a file's valid lines. `image` is absent if the image was unreadable.
std::vector<Object> read_kitti_labels(const std::filesystem::path& path, std::optional<Size> image,
                                      LabelDiagnostics& diagnostics);

// Reads an image's label file with read_kitti_labels(), and reports an error if it is missing.
std::vector<Object> read_kitti_frame(const std::filesystem::path& image, std::optional<Size> size,
                                     const std::filesystem::path& labels,
                                     LabelDiagnostics& diagnostics);

// Reads an image's KITTI labels for folder_config, which takes account of EXIF orientation.
AnnotatedFrame read_kitti_image(const LabelledImage& pair, LabelDiagnostics& diagnostics);

struct ScoredObject {
  std::string name;
  Box box;
  float score = 0;
};

// Reads a detector's output: a KITTI file in which each line has a score as its 16th field.
std::vector<ScoredObject> read_kitti_detections(const std::filesystem::path& path,
                                                LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
