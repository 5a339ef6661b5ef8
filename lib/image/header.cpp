#include "image/header.h"

#include <bit>
#include <cstdlib>
#include <limits>
#include <sstream>
#include <string>

namespace dnv2::image {
namespace {

using namespace std::string_view_literals;

// Returns whether the file has `expected` at `offset`. A negative offset counts from the end.
bool holds_at(std::istream& file, std::streamoff offset, std::string_view expected) {
  std::string found(expected.size(), '\0');
  file.clear();
  file.seekg(offset, offset < 0 ? std::ios::end : std::ios::beg);
  return file.read(found.data(), std::ssize(found)) && found == expected;
}

std::int64_t read_unsigned(std::istream& file, int bytes, std::endian order = std::endian::big) {
  std::int64_t value = 0;
  for (int i = 0; i < bytes; ++i) {
    const std::int64_t byte = file.get() & 0xff;
    value |= byte << 8 * (order == std::endian::big ? bytes - 1 - i : i);
  }
  return value;
}

std::int64_t read_little(std::istream& file, int bytes) {
  return read_unsigned(file, bytes, std::endian::little);
}

ImageHeader read_png_header(std::istream& file) {
  file.ignore(8);  // skips the length and type of the PNG's first chunk
  return {read_unsigned(file, 4), read_unsigned(file, 4)};
}

// Returns the EXIF orientation in a JPEG's APP1 segment, if any. EXIF is laid out as a TIFF file.
std::optional<int> find_orientation(const std::string& segment) {
  constexpr std::string_view kExif = "Exif\0\0"sv;
  constexpr int kOrientationTag = 0x112;
  if (!segment.starts_with(kExif)) return std::nullopt;
  std::istringstream tiff(segment.substr(kExif.size()));
  const std::endian order = tiff.peek() == 'I' ? std::endian::little : std::endian::big;
  tiff.seekg(read_unsigned(tiff.ignore(4), 4, order));
  for (std::int64_t left = read_unsigned(tiff, 2, order); left > 0 && tiff; --left) {
    const std::int64_t tag = read_unsigned(tiff, 2, order);
    // An EXIF entry's value follows 6 bytes of type and count.
    const std::int64_t value = read_unsigned(tiff.ignore(6), 2, order);
    if (tag == kOrientationTag && value >= 1 && value <= 8) return static_cast<int>(value);
    tiff.ignore(2);
  }
  return std::nullopt;
}

// Reads a JPEG's segments up to the start-of-frame marker. It skips each whole, so that the header
// of an embedded thumbnail is not mistaken for the image's.
ImageHeader read_jpeg_header(std::istream& file) {
  // JPEG decoders tolerate junk between segments, so skip up to this many bytes of it.
  constexpr int kMostStrayBytes = 1 << 16;
  constexpr int kApp1 = 0xe1;
  std::optional<int> orientation;
  while (file.ignore(kMostStrayBytes, 0xff)) {
    int marker = file.get();
    while (marker == 0xff) marker = file.get();
    const std::int64_t length = read_unsigned(file, 2) - 2;
    if (length < 0) break;
    const bool is_table = marker == 0xc4 || marker == 0xcc;
    if (marker >= 0xc0 && marker <= 0xcf && !is_table) {
      // The frame header starts with a byte of sample precision, which is skipped.
      const std::int64_t height = read_unsigned(file.ignore(1), 2);
      return {read_unsigned(file, 2), height, orientation.value_or(1)};
    }
    std::string segment(length, '\0');
    file.read(segment.data(), length);
    if (marker == kApp1 && !orientation) orientation = find_orientation(segment);
  }
  return {};
}

ImageHeader read_bmp_header(std::istream& file) {
  constexpr int kOs2HeaderBytes = 12;
  if (read_little(file.seekg(14), 4) == kOs2HeaderBytes) {
    return {read_little(file, 2), read_little(file, 2)};
  }
  const std::int64_t width = read_little(file, 4);
  const std::int64_t height = static_cast<std::int32_t>(read_little(file, 4));
  return {width, std::abs(height)};  // a BMP stored top row first has a negative height
}

ImageHeader read_webp_header(std::istream& file) {
  constexpr int kFourteenBits = 0x3fff;
  if (holds_at(file, 12, "VP8X")) {
    return {read_little(file.seekg(24), 3) + 1, read_little(file, 3) + 1};
  }
  if (holds_at(file, 12, "VP8L")) {
    const std::int64_t bits = read_little(file.seekg(21), 4);
    return {(bits & kFourteenBits) + 1, (bits >> 14 & kFourteenBits) + 1};
  }
  return {read_little(file.seekg(26), 2) & kFourteenBits, read_little(file, 2) & kFourteenBits};
}

std::int64_t read_ppm_number(std::istream& file) {
  while ((file >> std::ws).peek() == '#') {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  std::int64_t number = 0;
  file >> number;
  return number;
}

}  // namespace

std::optional<ImageHeader> parse_image_header(std::istream& file) {
  const auto checked = [&](ImageHeader header, std::string_view end = "") {
    if (!file) return ImageHeader{};
    header.ends_properly = !end.empty() && holds_at(file, -std::ssize(end), end);
    return header;
  };
  if (holds_at(file, 0, "\x89PNG\r\n\x1a\n")) {
    return checked(read_png_header(file), "IEND\xae\x42\x60\x82");
  }
  if (holds_at(file, 0, "\xff\xd8")) return checked(read_jpeg_header(file), "\xff\xd9");
  if (holds_at(file, 0, "BM")) return checked(read_bmp_header(file));
  if (holds_at(file, 0, "RIFF") && holds_at(file, 8, "WEBP"))
    return checked(read_webp_header(file));
  for (const char* magic : {"P2", "P3", "P5", "P6"}) {
    if (holds_at(file, 0, magic)) return checked({read_ppm_number(file), read_ppm_number(file)});
  }
  return std::nullopt;
}

}  // namespace dnv2::image
