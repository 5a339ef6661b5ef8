// Reads image files, detecting the format from the content. The functions are thread-safe, and
// throw an InputError that names the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "base/geometry.h"
#include "base/pixel_range.h"

namespace dnv2::image {

inline constexpr int kMaxImageMegapixels = 128;
inline constexpr std::int64_t kMaxImagePixels = std::int64_t{kMaxImageMegapixels} * 1'000'000;

constexpr bool is_valid_image_size(std::int64_t width, std::int64_t height) {
  return width > 0 && height > 0 && width <= kMaxImagePixels / height;
}

struct ImageInfo {
  Size size;            // the image's size before the EXIF orientation is applied
  int orientation = 1;  // EXIF orientation: how viewers rotate or mirror the image
  int bits = 8;         // 16 for an image with 16-bit channels, and otherwise 8

  bool is_turned() const { return orientation != 1; }
  // Returns the image's size after the EXIF orientation is applied, as viewers show it.
  Size upright_size() const;
  // Convert a box between the upright image, as viewers show it, and the stored pixels.
  Box to_stored(Box upright) const;
  Box to_upright(Box stored) const;
};

// Returns whether a name has the extension of a supported image format, in any letter case.
bool has_image_extension(const std::filesystem::path& name);
// Like has_image_extension(), but includes unsupported formats, so that a GIF can be reported.
bool has_any_image_extension(const std::filesystem::path& name);
// Returns whether a name ends in .tif or .tiff, in any letter case.
bool has_tiff_extension(const std::filesystem::path& name);

// Returns an image's size, orientation and depth. Refuses a truncated file, but does not decode an
// intact PNG, JPEG or TIFF.
ImageInfo read_image_info(const std::filesystem::path& path);
inline Size read_image_size(const std::filesystem::path& path) {
  return read_image_info(path).size;
}

// Returns the EXIF orientation from a file's header, or 1 if the file is missing or not an image.
int orientation_of(const std::filesystem::path& path);

// Decodes an image into `pixels` as rows of interleaved RGB, or of grey if `channels` is 1. The
// buffer must have exactly that size. Applies the EXIF code `orientation` instead of the file's
// own, after which the image must have the size `size`. The values of a 16-bit image are mapped by
// `range` or, without one, keep their high byte.
void decode_image(const std::filesystem::path& path, Size size, int channels,
                  std::span<std::uint8_t> pixels, int orientation = 1,
                  std::optional<PixelRange> range = std::nullopt);

}  // namespace dnv2::image
