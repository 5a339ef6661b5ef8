// One Pascal VOC label file: the XML of an image's size and objects.
#pragma once

#include "data/labels/annotations.h"

namespace dnv2::data {

// Reads a VOC file's valid objects, and the image size that it declares, or else the actual size.
// Throws InputError if the file is not in VOC format.
AnnotatedFrame read_voc_image(const LabelledImage& pair, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
