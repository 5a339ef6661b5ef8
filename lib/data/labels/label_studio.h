// Label Studio's JSON and JSON-MIN exports: a list of tasks, each with one image.
#pragma once

#include "data/labels/annotations.h"

namespace dnv2::data {

// Reads each region as its bounds, and lists only the tasks that have been annotated. Throws
// InputError if the file is not valid JSON.
LabelList read_label_studio_file(const std::filesystem::path& path, LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
