// Reads the dataset of a folder_config: images of any format, with labels in any of
// label_formats().
#pragma once

#include <cstddef>
#include <functional>

#include "data/labels/annotations.h"
#include "spec/convert.h"

namespace dnv2::data {

inline constexpr int kValidationFold = 0;
inline constexpr int kTrainingFold = 1;

using Progress = std::function<void(std::size_t done, std::size_t total)>;

// Returns both folds, even if one is empty. Sizes and boxes are in the images' pixels as stored.
// `progress` counts the images once as they are read, and again if they are compared for a split.
Annotations read_folder(
    const spec::Folder& folder, const spec::Source& source, LabelDiagnostics& diagnostics,
    const Progress& progress = [](std::size_t, std::size_t) {});

}  // namespace dnv2::data
