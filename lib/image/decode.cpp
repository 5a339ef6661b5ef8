#include "image/decode.h"

#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <mutex>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "image/image.h"
#include "image/tiff.h"

namespace dnv2::image {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxImageFileBytes = 1024 * kMebibyte;

void configure_opencv() {
  static std::once_flag once;
  std::call_once(once, [] {
    cv::setNumThreads(0);  // disables OpenCV's threads, since callers have their own
    // OpenCV's messages do not name the file, so we report failures ourselves.
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  });
}

// Decodes any format but TIFF. `flags` are further flags for cv::imdecode().
void decode_with_opencv(const fs::path& path, int channels, int flags, cv::Mat& image) {
  configure_opencv();
  const std::string bytes = read_file(path, kMaxImageFileBytes);
  flags |=
      (channels == 1 ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR_RGB) | cv::IMREAD_IGNORE_ORIENTATION;
  const cv::_InputArray input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                              static_cast<int>(bytes.size()));
  try {
    if (cv::imdecode(input, flags, &image).empty()) throw_damaged_image(path);
  } catch (const cv::Exception& failure) {
    throw InputError(Location{path}, "cannot decode the image: {}", failure.err);
  }
}

}  // namespace

void throw_damaged_image(const fs::path& path) {
  throw InputError(Location{path}, "the image is cut short or damaged; replace or remove it");
}

ImageHeader read_image_header(const fs::path& path) {
  std::ifstream file = open_for_reading(path);
  const std::optional<ImageHeader> found = parse_image_header(file);
  if (!found)
    throw InputError(Location{path}, "not a {} image; convert or remove it", kImageFormats);
  const ImageHeader& header = *found;
  if (header.width == 0 || header.height == 0) throw_damaged_image(path);
  if (!is_valid_image_size(header.width, header.height)) {
    throw InputError(Location{path},
                     "{}x{} is more than the limit of {} megapixels; shrink or tile the image",
                     header.width, header.height, kMaxImageMegapixels);
  }
  if (!header.refusal.empty()) throw InputError(Location{path}, "{}", header.refusal);
  if (std::error_code failure; fs::file_size(path, failure) > kMaxImageFileBytes && !failure) {
    throw InputError(Location{path}, "larger than the limit of {} MiB",
                     kMaxImageFileBytes / kMebibyte);
  }
  return header;
}

cv::Mat decode_in_full_depth(const fs::path& path, const ImageHeader& header, int channels) {
  cv::Mat image;
  if (!header.is_tiff) {
    decode_with_opencv(path, channels, cv::IMREAD_ANYDEPTH, image);
    return image;
  }
  configure_opencv();
  std::ifstream file = open_for_reading(path);
  image = decode_tiff(file);
  if (image.empty()) throw_damaged_image(path);
  if (image.channels() != channels) {
    cv::cvtColor(image, image, channels == 1 ? cv::COLOR_RGB2GRAY : cv::COLOR_GRAY2RGB);
  }
  return image;
}

void decode_file(const fs::path& path, const ImageHeader& header, int channels,
                 std::optional<PixelRange> range, cv::Mat& image) {
  if (!header.is_tiff && (header.bits == 8 || !range)) {
    return decode_with_opencv(path, channels, /*flags=*/0, image);
  }
  cv::Mat full = decode_in_full_depth(path, header, channels);
  if (full.depth() == CV_8U) {
    full.copyTo(image);
  } else if (range) {
    cv::subtract(full, cv::Scalar::all(range->min), full);  // stops at 0
    full.convertTo(image, CV_8U, 255.0 / (range->max - range->min));
  } else {
    // convertTo() rounds to the nearest, so this offset makes it round down, to the high byte.
    full.convertTo(image, CV_8U, 1.0 / 256, -127.5 / 256);
  }
}

}  // namespace dnv2::image
