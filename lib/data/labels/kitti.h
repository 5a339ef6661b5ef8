// A KITTI dataset: a folder of images and a folder of label files with the same names.
#pragma once

#include "data/labels/annotations.h"
#include "spec/convert.h"

namespace dnv2::data {

// Divides the frames into folds, in TAO's order, and reads them. Empty folds are left out.
Annotations read_kitti(const spec::Kitti& kitti, const spec::Source& source,
                       LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
