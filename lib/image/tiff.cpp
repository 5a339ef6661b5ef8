#include "image/tiff.h"

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "image/image.h"

namespace dnv2::image {
namespace {

using Tiff = std::unique_ptr<TIFF, void (*)(TIFF*)>;

// The most that libtiff may allocate at once, for a header and for decoding.
constexpr tmsize_t kMostHeaderBytes = 64 * kMebibyte;
constexpr tmsize_t kMostPieceBytes = 1024 * kMebibyte;
constexpr int kMostChannels = 5;  // CMYK with alpha

std::istream& stream_of(thandle_t handle) {
  auto& file = *static_cast<std::istream*>(handle);
  file.clear();
  return file;
}

tmsize_t read_stream(thandle_t handle, void* buffer, tmsize_t count) {
  return stream_of(handle).read(static_cast<char*>(buffer), count).gcount();
}

toff_t seek_stream(thandle_t handle, toff_t offset, int whence) {
  std::ios::seekdir origin = std::ios::beg;
  if (whence != SEEK_SET) origin = whence == SEEK_CUR ? std::ios::cur : std::ios::end;
  return stream_of(handle).seekg(static_cast<std::streamoff>(offset), origin).tellg();
}

toff_t stream_size(thandle_t handle) {
  const toff_t position = seek_stream(handle, 0, SEEK_CUR);
  const toff_t size = seek_stream(handle, 0, SEEK_END);
  seek_stream(handle, position, SEEK_SET);
  return size;
}

// Opens a TIFF on a stream, or returns null. libtiff's messages are dropped, since they do not name
// the file.
Tiff open_tiff(std::istream& file, tmsize_t most_bytes) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  const auto drop = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), drop, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), drop, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), most_bytes);
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; };
  const auto close = [](thandle_t) { return 0; };
  seek_stream(&file, 0, SEEK_SET);
  return {TIFFClientOpenExt("", "rm", &file, read_stream, write, seek_stream, close, stream_size,
                            nullptr, nullptr, options.get()),
          TIFFClose};
}

// Returns a tag's value, or the default that the TIFF standard gives it, or else 0.
template <typename Value>
Value tag_of(TIFF* tiff, std::uint32_t tag) {
  Value value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

int short_tag(TIFF* tiff, std::uint32_t tag) { return tag_of<std::uint16_t>(tiff, tag); }
std::int64_t long_tag(TIFF* tiff, std::uint32_t tag) { return tag_of<std::uint32_t>(tiff, tag); }

// Returns whether a tile would take far more memory than the image itself.
bool has_oversized_tiles(TIFF* tiff) {
  constexpr double kAlwaysAllowed = 4096 * 4096;
  const auto area = [&](std::uint32_t width, std::uint32_t height) {
    return static_cast<double>(long_tag(tiff, width)) * static_cast<double>(long_tag(tiff, height));
  };
  return TIFFIsTiled(tiff) && area(TIFFTAG_TILEWIDTH, TIFFTAG_TILELENGTH) >
                                  area(TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH) + kAlwaysAllowed;
}

// Returns whether the file holds each piece of the image: each tile, or each strip of whole rows.
bool has_all_pieces(TIFF* tiff, std::uint64_t file_size) {
  const std::uint32_t count =
      TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (std::uint32_t piece = 0; piece < count; ++piece) {
    const std::uint64_t bytes = TIFFGetStrileByteCount(tiff, piece);
    if (bytes == 0 || bytes > file_size || TIFFGetStrileOffset(tiff, piece) > file_size - bytes) {
      return false;
    }
  }
  return true;
}

// Returns the number of colour channels of a grey or RGB image, without alpha, and otherwise 0.
int color_channels(TIFF* tiff) {
  const int colors = short_tag(tiff, TIFFTAG_PHOTOMETRIC);
  if (colors == PHOTOMETRIC_RGB) return 3;
  return colors == PHOTOMETRIC_MINISBLACK || colors == PHOTOMETRIC_MINISWHITE ? 1 : 0;
}

// Returns what the TIFF has that cannot be decoded, or "" if it can be.
std::string unsupported_feature(TIFF* tiff) {
  const int bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE);
  const int format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT);
  const int samples = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL);
  const int compression = short_tag(tiff, TIFFTAG_COMPRESSION);
  const int colors = color_channels(tiff);
  if (long_tag(tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) {
    return "only a preview as its first page, as a camera's raw file does";
  }
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) {
    return fmt::format("{}-bit {} samples", bits,
                       format == SAMPLEFORMAT_INT ? "signed" : "floating-point");
  }
  if (bits > 16 || 16 % std::max(bits, 1) != 0) return fmt::format("{}-bit samples", bits);
  // One channel beyond the colours is taken for alpha. More are spectral bands.
  if (colors > 0 ? samples < colors || samples > colors + 1 : samples > kMostChannels) {
    return fmt::format("{} channels", samples);
  }
  if (!TIFFIsCODECConfigured(compression)) return fmt::format("compression {}", compression);
  if (has_oversized_tiles(tiff)) return "tiles far larger than the image";
  if (bits == 16) return colors > 0 ? "" : "16-bit colours that are not RGB";
  std::array<char, 1024> reason{};  // libtiff needs a buffer of this size
  if (TIFFRGBAImageOK(tiff, reason.data())) return "";
  return fmt::format("a layout that libtiff refuses ({})", reason.data());
}

// Decodes any image of up to 8 bits, such as one with a palette, as RGB.
cv::Mat decode_narrow_tiff(TIFF* tiff, cv::Size size) {
  // Overriding these tags stops libtiff from flipping the image, and from darkening it by its
  // alpha.
  TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  if (short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL) == color_channels(tiff) + 1 &&
      color_channels(tiff) > 0) {
    std::uint16_t alpha = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
  }
  cv::Mat image(size, CV_8UC4);
  if (!TIFFReadRGBAImageOriented(tiff, size.width, size.height, image.ptr<std::uint32_t>(),
                                 ORIENTATION_TOPLEFT, /*stop_on_error=*/1)) {
    return {};
  }
  cv::cvtColor(image, image, cv::COLOR_RGBA2RGB);
  return image;
}

// Reads the 16-bit tile or strip with its corner at `corner`. Returns false if it is damaged.
bool read_piece(TIFF* tiff, cv::Point corner, int plane, cv::Mat& piece) {
  const auto bytes = static_cast<tmsize_t>(piece.total() * piece.elemSize());
  if (TIFFIsTiled(tiff)) {
    const std::uint32_t tile = TIFFComputeTile(tiff, corner.x, corner.y, 0, plane);
    return TIFFReadEncodedTile(tiff, tile, piece.data, bytes) > 0;
  }
  return TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, corner.y, plane), piece.data, bytes) > 0;
}

// Decodes a grey or RGB image of 16 bits, whose channels are interleaved or in separate planes.
cv::Mat decode_wide_tiff(TIFF* tiff, cv::Size size) {
  const int colors = color_channels(tiff);
  const bool has_planes = short_tag(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  cv::Size step(size.width, static_cast<int>(std::min<std::int64_t>(
                                long_tag(tiff, TIFFTAG_ROWSPERSTRIP), size.height)));
  if (TIFFIsTiled(tiff)) {
    step = cv::Size(static_cast<int>(long_tag(tiff, TIFFTAG_TILEWIDTH)),
                    static_cast<int>(long_tag(tiff, TIFFTAG_TILELENGTH)));
  }
  if (step.empty()) return {};

  cv::Mat image(size, CV_16UC(colors));
  cv::Mat piece(step, CV_16UC(has_planes ? 1 : short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL)));
  for (int plane = 0; plane < (has_planes ? colors : 1); ++plane) {
    // Each pair of numbers is a channel of the piece, and the image's channel that it fills.
    std::vector<int> pairs = {0, plane};
    if (!has_planes && colors == 3) pairs = {0, 0, 1, 1, 2, 2};
    for (int y = 0; y < size.height; y += step.height) {
      for (int x = 0; x < size.width; x += step.width) {
        if (!read_piece(tiff, {x, y}, plane, piece)) return {};
        cv::Mat to = image(cv::Rect({x, y}, step) & cv::Rect({}, size));
        const cv::Mat from = piece(cv::Rect({}, to.size()));
        cv::mixChannels(&from, 1, &to, 1, pairs.data(), pairs.size() / 2);
      }
    }
  }
  if (short_tag(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE) cv::bitwise_not(image, image);
  return image;
}

}  // namespace

ImageHeader read_tiff_header(std::istream& file) {
  const Tiff owner = open_tiff(file, kMostHeaderBytes);
  TIFF* tiff = owner.get();
  if (tiff == nullptr) return {};
  ImageHeader header{.width = long_tag(tiff, TIFFTAG_IMAGEWIDTH),
                     .height = long_tag(tiff, TIFFTAG_IMAGELENGTH),
                     .orientation = std::clamp(short_tag(tiff, TIFFTAG_ORIENTATION), 1, 8),
                     .bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE) == 16 ? 16 : 8,
                     .is_tiff = true};
  if (!is_valid_image_size(header.width, header.height)) return header;
  header.ends_properly = has_all_pieces(tiff, stream_size(&file));
  if (const std::string feature = unsupported_feature(tiff); !feature.empty()) {
    header.refusal = fmt::format(
        "the TIFF has {}; save it as grey or RGB, in unsigned integers of 8 or 16 bits", feature);
  }
  return header;
}

cv::Mat decode_tiff(std::istream& file) {
  const Tiff owner = open_tiff(file, kMostPieceBytes);
  TIFF* tiff = owner.get();
  if (tiff == nullptr) return {};
  const cv::Size size(static_cast<int>(long_tag(tiff, TIFFTAG_IMAGEWIDTH)),
                      static_cast<int>(long_tag(tiff, TIFFTAG_IMAGELENGTH)));
  return short_tag(tiff, TIFFTAG_BITSPERSAMPLE) == 16 ? decode_wide_tiff(tiff, size)
                                                      : decode_narrow_tiff(tiff, size);
}

}  // namespace dnv2::image
