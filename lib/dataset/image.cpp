#include "dataset/image.h"

#include <opencv2/core.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include <algorithm>
#include <array>
#include <mutex>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "dataset/image_header.h"
#include "dataset/limits.h"
#include "dataset/paths.h"

namespace dnv2::dataset {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxImageFileBytes = 1024 * kMebibyte;

[[noreturn]] void throw_damaged_image(const fs::path& path) {
  throw InputError("{}: the image is cut short or damaged; replace or remove it", path.string());
}

ImageHeader read_image_header(const fs::path& path) {
  std::ifstream file = open_for_reading(path);
  const std::optional<ImageHeader> found = parse_image_header(file);
  if (!found)
    throw InputError("{}: not a {} image; convert or remove it", path.string(), kImageFormats);
  const ImageHeader& header = *found;
  if (header.width == 0 || header.height == 0) throw_damaged_image(path);
  if (!is_valid_image_size(header.width, header.height)) {
    throw InputError("{}: {}x{} is more than the limit of {} megapixels; shrink or tile the image",
                     path.string(), header.width, header.height, kMaxImageMegapixels);
  }
  if (std::error_code failure; fs::file_size(path, failure) > kMaxImageFileBytes && !failure) {
    throw InputError("{}: larger than the limit of {} MiB", path.string(),
                     kMaxImageFileBytes / kMebibyte);
  }
  return header;
}

// Writes into `image`'s own memory if it has the right size and type.
void decode_file(const fs::path& path, int channels, cv::Mat& image) {
  static std::once_flag once;
  std::call_once(once, [] {
    cv::setNumThreads(0);  // our callers have threads of their own
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);  // it names no file
  });

  const std::string bytes = read_file(path, kMaxImageFileBytes);
  const int flags =
      (channels == 1 ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR_RGB) | cv::IMREAD_IGNORE_ORIENTATION;
  const cv::_InputArray input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                              static_cast<int>(bytes.size()));
  try {
    if (cv::imdecode(input, flags, &image).empty()) throw_damaged_image(path);
  } catch (const cv::Exception& failure) {
    throw InputError("{}: cannot decode the image: {}", path.string(), failure.err);
  }
}

}  // namespace

Size ImageInfo::upright_size() const {
  return orientation >= 5 ? Size{size.height, size.width} : size;
}

Box ImageInfo::to_stored(Box upright) const {
  Box box = orientation >= 5 ? Box{upright.y1, upright.x1, upright.y2, upright.x2} : upright;
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
    box = {size.width - box.x2, box.y1, size.width - box.x1, box.y2};
  }
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
    box = {box.x1, size.height - box.y2, box.x2, size.height - box.y1};
  }
  return box;
}

bool has_image_extension(const fs::path& name) {
  constexpr std::array kReadable = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp"};
  return std::ranges::count(kReadable, lower_extension(name)) > 0;
}

bool has_picture_extension(const fs::path& name) {
  constexpr std::array kOthers = {".tif",  ".tiff", ".gif", ".heic", ".heif",
                                  ".avif", ".dng",  ".ppm", ".pgm"};
  return has_image_extension(name) || std::ranges::count(kOthers, lower_extension(name)) > 0;
}

ImageInfo read_image_info(const fs::path& path) {
  const ImageHeader header = read_image_header(path);
  if (!header.ends_properly) {
    // Either it is cut short, or a camera appended something, or its format marks no end.
    cv::Mat image;
    decode_file(path, 1, image);
  }
  return {{static_cast<int>(header.width), static_cast<int>(header.height)}, header.orientation};
}

void decode_image(const fs::path& path, Size size, int channels, std::span<std::uint8_t> pixels) {
  const ImageHeader header = read_image_header(path);
  if (header.width != size.width || header.height != size.height) {
    throw InputError(
        "{}: the image is {}x{}, but its record says {}x{}; {} and run dataset_convert again",
        path.string(), header.width, header.height, size.width, size.height,
        header.orientation >= 5 ? "it has an EXIF orientation, so use folder_config"
                                : "make the labels match the image");
  }
  cv::Mat image(size.height, size.width, CV_8UC(channels), pixels.data());
  decode_file(path, channels, image);
  if (image.data != pixels.data()) throw_damaged_image(path);
}

}  // namespace dnv2::dataset
