#include "image/header.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <sstream>
#include <string>

#include "image/tiff.h"

namespace dnv2::image {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
constexpr std::int64_t kMostExifBytes = 1 << 16;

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

// Reads up to `count` bytes of EXIF data, but no more than a JPEG's segment could hold.
std::string read_exif(std::istream& file, std::int64_t count) {
  std::string bytes(std::min(count, kMostExifBytes), '\0');
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

// Returns the orientation in EXIF data, if it has one. The data is laid out as a TIFF file. It
// follows kExifPrefix in a JPEG, and some programs write that prefix in other formats too.
std::optional<int> find_orientation(std::string_view exif) {
  constexpr int kOrientationTag = 0x112;
  if (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  if (!exif.starts_with("II*\0"sv) && !exif.starts_with("MM\0*"sv)) return std::nullopt;
  std::istringstream tiff{std::string(exif)};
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

// Returns the orientation in a PNG's eXIf chunk, if it has one.
std::optional<int> find_png_orientation(std::istream& file) {
  constexpr int kChecksumBytes = 4;
  file.seekg(std::ssize(kPngSignature));
  for (std::string type(4, '\0'); file;) {
    const std::int64_t length = read_unsigned(file, 4);
    if (!file.read(type.data(), std::ssize(type)) || type == "IDAT") break;
    if (type == "eXIf") return find_orientation(read_exif(file, length));
    file.ignore(length + kChecksumBytes);
  }
  // Some programs put the eXIf chunk after the pixels. Stepping through the pixels' many chunks
  // would read the whole file, so only its end is searched.
  file.clear();
  const std::int64_t size = file.seekg(0, std::ios::end).tellg();
  const std::string tail =
      read_exif(file.seekg(std::max<std::int64_t>(size - kMostExifBytes, 0)), size);
  const std::size_t chunk = tail.find("eXIf");
  if (chunk == std::string::npos) return std::nullopt;
  return find_orientation(std::string_view(tail).substr(chunk + 4));
}

// Reads a PNG's size and depth, from a stream that is just past the signature.
ImageHeader read_png_header(std::istream& file) {
  file.ignore(8);  // skips the length and type of the PNG's first chunk
  return {.width = read_unsigned(file, 4),
          .height = read_unsigned(file, 4),
          .bits = file.get() == 16 ? 16 : 8};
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
    if (marker == kApp1 && !orientation && segment.starts_with(kExifPrefix)) {
      orientation = find_orientation(segment);
    }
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

// Returns the orientation in a WebP file's EXIF chunk, if it has one.
std::optional<int> find_webp_orientation(std::istream& file) {
  if (!holds_at(file, 12, "VP8X")) return std::nullopt;  // only the extended format has metadata
  file.seekg(12);
  for (std::string type(4, '\0'); file.read(type.data(), std::ssize(type));) {
    const std::int64_t length = read_little(file, 4);
    if (type == "EXIF") return find_orientation(read_exif(file, length));
    file.seekg(length + length % 2, std::ios::cur);  // chunks are padded to an even length
  }
  return std::nullopt;
}

std::int64_t read_ppm_number(std::istream& file) {
  while ((file >> std::ws).peek() == '#') {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  std::int64_t number = 0;
  file >> number;
  return number;
}

ImageHeader read_ppm_header(std::istream& file) {
  return {.width = read_ppm_number(file),
          .height = read_ppm_number(file),
          .bits = read_ppm_number(file) > 255 ? 16 : 8};
}

}  // namespace

std::optional<ImageHeader> parse_image_header(std::istream& file) {
  const auto checked = [&](ImageHeader header, std::string_view end = "") {
    if (!file) return ImageHeader{};
    header.ends_properly = !end.empty() && holds_at(file, -std::ssize(end), end);
    return header;
  };
  if (holds_at(file, 0, kPngSignature)) {
    ImageHeader header = checked(read_png_header(file), "IEND\xae\x42\x60\x82");
    header.orientation = find_png_orientation(file).value_or(1);
    return header;
  }
  if (holds_at(file, 0, "\xff\xd8")) return checked(read_jpeg_header(file), "\xff\xd9");
  if (holds_at(file, 0, "BM")) return checked(read_bmp_header(file));
  if (holds_at(file, 0, "RIFF") && holds_at(file, 8, "WEBP")) {
    ImageHeader header = checked(read_webp_header(file));
    header.orientation = find_webp_orientation(file).value_or(1);
    return header;
  }
  // A TIFF starts with its byte order, and then 42, or 43 for BigTIFF.
  for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (holds_at(file, 0, magic)) return read_tiff_header(file);
  }
  for (const char* magic : {"P2", "P3", "P5", "P6"}) {
    if (holds_at(file, 0, magic)) return checked(read_ppm_header(file));
  }
  return std::nullopt;
}

bool has_16_bits(std::istream& file) {
  if (holds_at(file, 0, kPngSignature)) return read_png_header(file).bits == 16;
  return parse_image_header(file).value_or(ImageHeader{}).bits == 16;
}

}  // namespace dnv2::image
