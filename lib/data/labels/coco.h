// A COCO dataset: one JSON file of images, categories and annotations for each fold.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/labels/annotations.h"
#include "spec/convert.h"

namespace dnv2::data {

// Reads one COCO file's frames, in order. Throws InputError if it is not valid JSON.
LabelList read_coco_file(const std::filesystem::path& path, LabelDiagnostics& diagnostics);

// Reads one fold from each file of a coco_config, in order. Image sizes come from the JSON, not
// from the images. As in TAO, frames record no extension, unless their extensions differ.
Annotations read_coco(const spec::Coco& coco, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
