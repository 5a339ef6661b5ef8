// Choosing frames: those that a list names, or a random share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::data {

// Removes from `frames`, and returns, those that the lists name. A line is a path, with or without
// its extension, and names the frame whose id ends most like it: the dataset may have moved.
std::vector<AnnotatedFrame> take_listed(std::vector<AnnotatedFrame>& frames,
                                        std::span<const std::filesystem::path> lists,
                                        LabelDiagnostics& diagnostics);

// The same for about `percent` of them, drawn so that each class has its share. The draw depends on
// the seed and the images' names, not on their folders or their order.
std::vector<AnnotatedFrame> take_at_random(std::vector<AnnotatedFrame>& frames, float percent,
                                           std::uint32_t seed);

}  // namespace dnv2::data
