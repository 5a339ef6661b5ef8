// Selects frames for training or validation, from lists of names or at random.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::data {

// Removes and returns the frames that the list files name. Each line is a path, with or without an
// extension. It is matched by its longest path suffix, since the dataset may have moved.
std::vector<AnnotatedFrame> take_listed(std::vector<AnnotatedFrame>& frames,
                                        std::span<const std::filesystem::path> lists,
                                        LabelDiagnostics& diagnostics);

// Removes and returns a random `percent` of the frames, stratified by class. The choice depends on
// the seed and the images' file names, not on their folders or order.
std::vector<AnnotatedFrame> take_at_random(std::vector<AnnotatedFrame>& frames, float percent,
                                           std::uint32_t seed);

}  // namespace dnv2::data
