// One KITTI label file: a line for each object, of 15 fields.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/geometry.h"
#include "data/labels/annotations.h"

namespace dnv2::data {

// The objects of the sound lines. `image` is absent if the image could not be read.
std::vector<Object> read_kitti_labels(const std::filesystem::path& path, std::optional<Size> image,
                                      LabelDiagnostics& diagnostics);

// The same for the label file of an image that may have none, which is an error.
std::vector<Object> read_kitti_frame(const std::filesystem::path& image, std::optional<Size> size,
                                     const std::filesystem::path& labels,
                                     LabelDiagnostics& diagnostics);

// For the table of formats.
bool is_kitti_file(const std::filesystem::path& path);
AnnotatedFrame read_kitti_image(const LabelledImage& pair, LabelDiagnostics& diagnostics);

struct ScoredObject {
  std::string name;
  Box box;
  float score = 0;
};

// A detector's output, in which each line has a score as its 16th field.
std::vector<ScoredObject> read_kitti_detections(const std::filesystem::path& path,
                                                LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
