#include "image/image_files.h"

#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>

#include <limits>
#include <set>
#include <string>
#include <string_view>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/paths.h"
#include "image/image.h"

namespace dnv2::image {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kImageKinds = "JPEG, PNG, BMP, WebP or PPM";

// Records never name such a file, so the dataset module does not know the format.
bool is_ppm(const fs::path& path) { return lower_extension(path) == ".ppm"; }

bool can_read(const fs::path& path) { return has_image_extension(path) || is_ppm(path); }

std::int64_t read_ppm_number(std::istream& file) {
  while ((file >> std::ws).peek() == '#') {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  std::int64_t number = 0;
  file >> number;
  return number;
}

Size read_ppm_size(const fs::path& path) {
  std::ifstream file = open_for_reading(path);
  const std::string magic{static_cast<char>(file.get()), static_cast<char>(file.get())};
  const std::int64_t width = read_ppm_number(file);
  const std::int64_t height = read_ppm_number(file);
  const bool is_color = magic == "P3" || magic == "P6";
  if (!file || !(is_color || magic == "P2" || magic == "P5")) {
    throw InputError(Location{path}, "not a PPM image; convert or remove it");
  }
  if (!is_valid_image_size(width, height)) {
    throw InputError(Location{path}, "{}x{} is empty, or more than the limit of {} megapixels",
                     width, height, kMaxImageMegapixels);
  }
  if (static_cast<std::int64_t>(fs::file_size(path)) < width * height * (is_color ? 3 : 1)) {
    throw InputError(Location{path}, "the image is cut short; replace or remove it");
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

std::vector<std::uint8_t> decode_ppm(const ImageFile& file) {
  const cv::Mat image = cv::imread(file.path.string(), cv::IMREAD_COLOR_RGB);
  if (Size{image.cols, image.rows} != file.size) {
    throw InputError(Location{file.path},
                     "the image is cut short or damaged; replace or remove it");
  }
  return {image.datastart, image.dataend};
}

std::vector<fs::path> image_paths(const fs::path& path) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (failure) {
    throw InputError(Location{path}, "cannot read: {}; {}", failure.message(),
                     describe_folder(path));
  }
  if (!fs::is_directory(status)) {
    if (fs::is_regular_file(status) && can_read(path)) return {path};
    throw InputError(Location{path}, "neither a folder nor a {} file", kImageKinds);
  }
  std::vector<fs::path> paths;
  for (const std::string& name : list_folder(path)) {
    // macOS leaves a "._NAME" beside each file that it copies.
    if (!has_picture_extension(name) || name.starts_with("._")) continue;
    if (!fs::is_directory(path / name, failure)) paths.push_back(path / name);
  }
  if (paths.empty()) {
    throw InputError(Location{path}, "no {} file is directly in this folder; {}", kImageKinds,
                     describe_folder(path));
  }
  return paths;
}

}  // namespace

std::vector<ImageFile> list_images(const fs::path& path) {
  std::vector<ImageFile> files;
  Diagnostics diagnostics;
  const std::vector<fs::path> paths = image_paths(path);
  std::set<fs::path> readable_stems;
  for (const fs::path& image : paths) {
    if (can_read(image)) readable_stems.insert(image.stem());
  }
  for (const fs::path& image : paths) {
    // A picture in another format gives way to its converted copy, and is refused without one.
    if (!can_read(image) && readable_stems.contains(image.stem())) continue;
    diagnostics.attempt({image}, [&] {
      const ImageInfo info =
          is_ppm(image) ? ImageInfo{read_ppm_size(image)} : read_image_info(image);
      files.push_back({image, info.upright_size(), info.orientation});
    });
  }
  diagnostics.report();
  return files;
}

RgbImage read_rgb(const ImageFile& file) {
  if (is_ppm(file.path)) return {file.size, decode_ppm(file)};
  RgbImage image{file.size, std::vector<std::uint8_t>(std::size_t{3} * file.size.area())};
  decode_image(file.path, file.size, 3, image.pixels, file.orientation);
  return image;
}

}  // namespace dnv2::image
