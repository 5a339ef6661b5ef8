// One Pascal VOC label file: the XML of an image's size and objects.
#pragma once

#include <filesystem>

#include "base/geometry.h"
#include "data/labels/annotations.h"

namespace dnv2::data {

// The objects that are sound, and the size that the file declares, or else `image`.
// Throws InputError if it is not such a file.
AnnotatedFrame read_voc_labels(const std::filesystem::path& path, Size image,
                               LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
