#include "image/image.h"

#include <opencv2/core.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include <algorithm>
#include <array>
#include <mutex>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "image/header.h"

namespace dnv2::image {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxImageFileBytes = 1024 * kMebibyte;

[[noreturn]] void throw_damaged_image(const fs::path& path) {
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
  if (std::error_code failure; fs::file_size(path, failure) > kMaxImageFileBytes && !failure) {
    throw InputError(Location{path}, "larger than the limit of {} MiB",
                     kMaxImageFileBytes / kMebibyte);
  }
  return header;
}

// Decodes an image file, into `image`'s existing buffer if that has the right size and type.
void decode_file(const fs::path& path, int channels, cv::Mat& image) {
  static std::once_flag once;
  std::call_once(once, [] {
    cv::setNumThreads(0);  // disables OpenCV's threads, since callers have their own
    // OpenCV's messages do not name the file, so we report failures ourselves.
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  });

  const std::string bytes = read_file(path, kMaxImageFileBytes);
  const int flags =
      (channels == 1 ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR_RGB) | cv::IMREAD_IGNORE_ORIENTATION;
  const cv::_InputArray input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                              static_cast<int>(bytes.size()));
  try {
    if (cv::imdecode(input, flags, &image).empty()) throw_damaged_image(path);
  } catch (const cv::Exception& failure) {
    throw InputError(Location{path}, "cannot decode the image: {}", failure.err);
  }
}

// An EXIF orientation maps the upright picture to the stored one: first transpose, then mirror.
bool is_transposed(int orientation) { return orientation >= 5; }
bool is_mirrored_horizontally(int orientation) {
  return orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
}
bool is_mirrored_vertically(int orientation) {
  return orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
}

Box transposed_for(const ImageInfo& image, Box box) {
  return is_transposed(image.orientation) ? Box{box.y1, box.x1, box.y2, box.x2} : box;
}

Box mirrored_for(const ImageInfo& image, Box box) {
  const auto [width, height] = image.size;
  if (is_mirrored_horizontally(image.orientation))
    box = {width - box.x2, box.y1, width - box.x1, box.y2};
  if (is_mirrored_vertically(image.orientation))
    box = {box.x1, height - box.y2, box.x2, height - box.y1};
  return box;
}

void decode_upright(const fs::path& path, int channels, int orientation, cv::Mat& upright) {
  cv::Mat stored;
  decode_file(path, channels, stored);
  if (is_mirrored_horizontally(orientation)) cv::flip(stored, stored, /*flipCode=*/1);
  if (is_mirrored_vertically(orientation)) cv::flip(stored, stored, /*flipCode=*/0);
  if (is_transposed(orientation)) {
    cv::transpose(stored, upright);
  } else {
    stored.copyTo(upright);
  }
}

}  // namespace

Size ImageInfo::upright_size() const {
  return is_transposed(orientation) ? Size{size.height, size.width} : size;
}

Box ImageInfo::to_stored(Box upright) const {
  return mirrored_for(*this, transposed_for(*this, upright));
}

Box ImageInfo::to_upright(Box stored) const {
  return transposed_for(*this, mirrored_for(*this, stored));
}

bool has_image_extension(const fs::path& name) {
  constexpr std::array kReadable = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp"};
  return std::ranges::count(kReadable, lower_extension(name)) > 0;
}

bool has_any_image_extension(const fs::path& name) {
  constexpr std::array kOthers = {".tif",  ".tiff", ".gif", ".heic", ".heif",
                                  ".avif", ".dng",  ".ppm", ".pgm"};
  return has_image_extension(name) || std::ranges::count(kOthers, lower_extension(name)) > 0;
}

ImageInfo read_image_info(const fs::path& path) {
  const ImageHeader header = read_image_header(path);
  if (!header.ends_properly) {
    // Without an end marker, only decoding tells a truncated file from one with data appended by a
    // camera, or one in a format that has no such marker.
    cv::Mat image;
    decode_file(path, 1, image);
  }
  return {{static_cast<int>(header.width), static_cast<int>(header.height)}, header.orientation};
}

int orientation_of(const fs::path& path) {
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return 1;
  std::ifstream file(path, std::ios::binary);
  return parse_image_header(file).value_or(ImageHeader{}).orientation;
}

void decode_image(const fs::path& path, Size size, int channels, std::span<std::uint8_t> pixels,
                  int orientation) {
  const ImageHeader header = read_image_header(path);
  // upright_size() at most swaps width and height, so it also maps the upright size to the stored.
  const Size stored = ImageInfo{size, orientation}.upright_size();
  if (header.width != stored.width || header.height != stored.height) {
    throw InputError(
        Location{path},
        "the image is {}x{}, but its record says {}x{}; {} and run dataset_convert again",
        header.width, header.height, stored.width, stored.height,
        header.orientation >= 5 ? "it has an EXIF orientation, so use folder_config"
                                : "make the labels match the image");
  }
  cv::Mat image(size.height, size.width, CV_8UC(channels), pixels.data());
  if (orientation == 1) {
    decode_file(path, channels, image);
  } else {
    decode_upright(path, channels, orientation, image);
  }
  if (image.data != pixels.data()) throw_damaged_image(path);
}

}  // namespace dnv2::image
