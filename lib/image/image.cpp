#include "image/image.h"

#include <opencv2/core.hpp>

#include <algorithm>
#include <array>
#include <string>

#include "base/error.h"
#include "base/paths.h"
#include "image/decode.h"
#include "image/header.h"

namespace dnv2::image {
namespace {

namespace fs = std::filesystem;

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

void turn_upright(cv::Mat& stored, int orientation, cv::Mat& upright) {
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
  return std::ranges::count(kReadable, lower_extension(name)) > 0 || has_tiff_extension(name);
}

bool has_tiff_extension(const fs::path& name) {
  const std::string extension = lower_extension(name);
  return extension == ".tif" || extension == ".tiff";
}

bool has_any_image_extension(const fs::path& name) {
  constexpr std::array kOthers = {".gif", ".heic", ".heif", ".avif", ".dng", ".ppm", ".pgm"};
  return has_image_extension(name) || std::ranges::count(kOthers, lower_extension(name)) > 0;
}

ImageInfo read_image_info(const fs::path& path) {
  const ImageHeader header = read_image_header(path);
  if (!header.ends_properly) {
    // Without an end marker, only decoding tells a truncated file from one with data appended by a
    // camera, or one in a format that has no such marker.
    cv::Mat image;
    decode_file(path, header, 1, std::nullopt, image);
  }
  return {{static_cast<int>(header.width), static_cast<int>(header.height)},
          header.orientation,
          header.bits};
}

int orientation_of(const fs::path& path) {
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return 1;
  std::ifstream file(path, std::ios::binary);
  return parse_image_header(file).value_or(ImageHeader{}).orientation;
}

void decode_image(const fs::path& path, Size size, int channels, std::span<std::uint8_t> pixels,
                  int orientation, std::optional<PixelRange> range) {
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
    decode_file(path, header, channels, range, image);
  } else {
    cv::Mat as_stored;
    decode_file(path, header, channels, range, as_stored);
    turn_upright(as_stored, orientation, image);
  }
  if (image.data != pixels.data()) throw_damaged_image(path);
}

}  // namespace dnv2::image
