// Finds the images and videos that a command line names.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace dnv2::image {

// Where inference puts its pictures. These have boxes drawn on them, so no search enters them.
inline constexpr std::string_view kAnnotatedImages = "images_annotated";
inline constexpr std::string_view kAnnotatedVideos = "videos_annotated";
bool is_among_annotated(const std::filesystem::path& path);

struct Media {
  std::filesystem::path root;  // the folder that all the paths start with
  std::vector<std::filesystem::path> images;
  std::vector<std::filesystem::path> videos;
};

// Each input is a file, a folder or a glob pattern, in which ** stands for any number of folders. A
// folder gives all the images under it or, if there are none, the videos; it is not searched under
// `skipped`. Throws InputError for an input that gives nothing.
Media find_media(const std::vector<std::filesystem::path>& inputs,
                 const std::filesystem::path& skipped = {});

}  // namespace dnv2::image
