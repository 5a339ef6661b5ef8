// One Pascal VOC label file: the XML of an image's size and objects.
#pragma once

#include "data/labels/annotations.h"

namespace dnv2::data {

// Returns the valid objects, and the size that the file declares, or else the image's.
// Throws InputError if it is not such a file.
AnnotatedFrame read_voc_image(const LabelledImage& pair, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
