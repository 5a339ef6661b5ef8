// What an image file says of itself before its pixels. OpenCV cannot tell without decoding them.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string_view>

namespace dnv2::image {

struct ImageHeader {
  std::int64_t width = 0;  // 0 if the header is damaged
  std::int64_t height = 0;
  int orientation = 1;         // a JPEG's, by EXIF: 1 to 8
  bool ends_properly = false;  // if not, only decoding tells whether the file is whole
};

inline constexpr std::string_view kImageFormats = "PNG, JPEG, BMP, WebP or PPM";

// Nothing if the file is in none of those formats.
std::optional<ImageHeader> parse_image_header(std::istream& file);

}  // namespace dnv2::image
