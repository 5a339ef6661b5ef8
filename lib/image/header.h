// Reads an image's size and EXIF orientation from its header. cv::imdecode() cannot do so without
// decoding the pixels, which is slow and too late to refuse a huge image.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>

namespace dnv2::image {

struct ImageHeader {
  std::int64_t width = 0;  // image width in pixels; 0 if the header is damaged
  std::int64_t height = 0;
  int orientation = 1;  // EXIF orientation, 1 to 8
  int bits = 8;         // 16 for an image with 16-bit channels, and otherwise 8
  // Whether the file is known to be whole, as by its format's end marker. If not, only decoding can
  // detect truncation.
  bool ends_properly = false;
  bool is_tiff = false;
  std::string refusal;  // why the pixels cannot be decoded, and the remedy; empty if they can
};

inline constexpr std::string_view kImageFormats = "PNG, JPEG, TIFF, BMP, WebP or PPM";

// Parses an image's header. Returns nothing if the file is in none of kImageFormats.
std::optional<ImageHeader> parse_image_header(std::istream& file);

// Returns whether a file is an image with 16-bit channels. Of a PNG, it reads only the first bytes.
bool has_16_bits(std::istream& file);

}  // namespace dnv2::image
