// LabelMe's labels: a JSON file of shapes for each image.
#pragma once

#include "data/labels/annotations.h"

namespace dnv2::data {

// Reads each shape as its bounds. The frame's id is the path that the file gives for its image.
AnnotatedFrame read_labelme_image(const LabelledImage& pair, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
