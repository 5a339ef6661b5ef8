// Selects frames for training or validation by lists of names, such as val.txt.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::data {

// Removes and returns the frames that the list files name. Each line is a path, with or without an
// extension. It is matched by its longest path suffix, since the dataset may have moved.
std::vector<AnnotatedFrame> take_listed(std::vector<AnnotatedFrame>& frames,
                                        const std::filesystem::path& root,
                                        std::span<const std::string> lists,
                                        LabelDiagnostics& diagnostics);

}  // namespace dnv2::data
