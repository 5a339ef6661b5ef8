// Finds the images that show the same scene: copies, augmented variants and the frames of one clip.
// A model that has trained on one of them scores too well on the others.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "data/labels/annotations.h"

namespace dnv2::data {

// Sets `scene` in every frame, from the images under `root` and from their names. The result does
// not depend on the frames' order or folds. An image that cannot be decoded is a scene of its own.
// `progress` may be empty; it is called on the calling thread, as the images are read.
void find_scenes(Annotations& annotations, const std::filesystem::path& root,
                 const std::function<void(std::size_t done, std::size_t total)>& progress);

// Returns a pair of image_name()s, training first, for each validation frame that shares a scene
// with a training frame. Of the scene's training frames, it names a neighbour by file name.
std::vector<std::pair<std::string, std::string>> find_leaks(const Annotations& annotations);

// Returns a key that sorts names with their numbers by value, so "frame_9" before "frame_10".
std::string natural_sort_key(std::string_view name);

}  // namespace dnv2::data
