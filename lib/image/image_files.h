// The images that inference reads: PNG, JPEG and PPM.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "base/geometry.h"

namespace dnv2::image {

struct ImageFile {
  std::filesystem::path path;
  Size size;            // upright
  int orientation = 1;  // EXIF's code for the turn that sets it so
};

struct RgbImage {
  Size size;
  std::vector<std::uint8_t> pixels;  // [row][column][channel]
};

// `path` itself, or the images directly in that folder, sorted by name. Throws one InputError that
// lists every image that is cut short, too large or of another format.
std::vector<ImageFile> list_images(const std::filesystem::path& path);

// Thread-safe.
RgbImage read_rgb(const ImageFile& file);

}  // namespace dnv2::image
