// The dataset of a folder_config: images of any format, with KITTI, COCO, VOC or YOLO labels.
#pragma once

#include "data/labels/annotations.h"
#include "spec/convert.h"

namespace dnv2::data {

inline constexpr int kValidationFold = 0;
inline constexpr int kTrainingFold = 1;

// Reads the validation and training folds; either may be empty. Sizes and boxes describe each image
// as stored, before any EXIF rotation.
Annotations read_folder(const spec::Folder& folder, const spec::Source& source,
                        LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
