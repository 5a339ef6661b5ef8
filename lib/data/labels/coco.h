// A COCO dataset: one JSON file of images, categories and annotations for each fold.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/labels/annotations.h"
#include "spec/convert.h"

namespace dnv2::data {

// The frames of one file, in its order. Their ids and extensions are those of each file_name.
std::vector<AnnotatedFrame> read_coco_file(const std::filesystem::path& path,
                                           LabelDiagnostics& diagnostics);

// The file_name of each image, or none if the file is not COCO's. Throws InputError if it is not
// valid JSON.
std::vector<std::string> list_coco_images(const std::filesystem::path& path);

// Keeps the files' order. Sizes come from the JSON: no image is opened. As in TAO, the frames have
// no extension, unless theirs differ.
Annotations read_coco(const spec::Coco& coco, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
