// Lists and decodes the images of a folder, for commands that run a model on image files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/geometry.h"
#include "base/pixel_range.h"

namespace dnv2::image {

struct ImageFile {
  std::filesystem::path path;
  Size size;                              // the image's size after the EXIF orientation is applied
  int orientation = 1;                    // EXIF orientation, 1 to 8
  std::optional<PixelRange> pixel_range;  // how to reduce the image to 8 bits, if it has 16
};

struct RgbImage {
  Size size;
  std::vector<std::uint8_t> pixels;  // RGB bytes, as [row][column][channel]
};

// Returns the image at `path`, or the images directly in that folder, sorted by name. Throws one
// InputError that lists every image that is truncated, too large or in an unsupported format.
std::vector<ImageFile> list_images(const std::filesystem::path& path,
                                   std::optional<PixelRange> pixel_range = std::nullopt);

// As list_images(), for files that have been found already.
std::vector<ImageFile> inspect_images(const std::vector<std::filesystem::path>& paths,
                                      std::optional<PixelRange> pixel_range = std::nullopt);

// Decodes an image as upright RGB. Thread-safe.
RgbImage read_rgb(const ImageFile& file);

}  // namespace dnv2::image
