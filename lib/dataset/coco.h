// A COCO dataset: one JSON file of images, categories and annotations for each fold.
#pragma once

#include <filesystem>
#include <vector>

#include "dataset/annotations.h"
#include "spec/convert.h"

namespace dnv2::dataset {

// The frames of one file, in its order. Their ids and extensions are those of each file_name.
std::vector<AnnotatedFrame> read_coco_file(const std::filesystem::path& path, Findings& findings);

// Keeps the files' order. Sizes come from the JSON: no image is opened. As in TAO, the frames have
// no extension, unless theirs differ.
Annotations read_coco(const spec::Coco& coco, Findings& findings);

}  // namespace dnv2::dataset
