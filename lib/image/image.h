// Image files, told apart by content. The functions are thread-safe, and throw an InputError that
// names the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "base/geometry.h"

namespace dnv2::image {

inline constexpr int kMaxImageMegapixels = 128;
inline constexpr std::int64_t kMaxImagePixels = std::int64_t{kMaxImageMegapixels} * 1'000'000;

constexpr bool is_valid_image_size(std::int64_t width, std::int64_t height) {
  return width > 0 && height > 0 && width <= kMaxImagePixels / height;
}

struct ImageInfo {
  Size size;            // as stored
  int orientation = 1;  // EXIF's code for how viewers turn or mirror it

  bool is_turned() const { return orientation != 1; }
  // The size that viewers show.
  Size upright_size() const;
  // A box on the picture that viewers show, in the pixels as stored.
  Box to_stored(Box upright) const;
  Box to_upright(Box stored) const;
};

// Whether a name ends as those of the formats that can be read do, in any letter case.
bool has_image_extension(const std::filesystem::path& name);
// The same for any common format, so that a TIFF is refused rather than overlooked.
bool has_picture_extension(const std::filesystem::path& name);

// Reads only the two ends of a sound PNG or JPEG file, yet refuses one that is cut short.
ImageInfo read_image_info(const std::filesystem::path& path);
inline Size read_image_size(const std::filesystem::path& path) {
  return read_image_info(path).size;
}

// EXIF's code, from the header alone. It is 1 for a file that is missing or is no image.
int orientation_of(const std::filesystem::path& path);

// Fills `pixels` with rows of interleaved RGB, or of grey if `channels` is 1. It must have room for
// exactly that. The stored pixels are turned by `orientation`, whatever the file's own is, and must
// then have the size `size`.
void decode_image(const std::filesystem::path& path, Size size, int channels,
                  std::span<std::uint8_t> pixels, int orientation = 1);

}  // namespace dnv2::image
