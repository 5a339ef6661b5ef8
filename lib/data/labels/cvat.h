// CVAT's own XML export: one file for all the images, or for the frames of a video.
#pragma once

#include "data/labels/annotations.h"

namespace dnv2::data {

// Reads each shape as its bounds. Throws InputError if the file is not valid XML.
LabelList read_cvat_file(const std::filesystem::path& path, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
