#include "image/image_files.h"

#include <set>
#include <string>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/paths.h"
#include "image/header.h"
#include "image/image.h"

namespace dnv2::image {
namespace {

namespace fs = std::filesystem;

// Returns whether inference should read this file: a supported image or, as in TAO, a PPM file.
// Datasets differ: they skip a PPM file that has a copy in a supported format.
bool is_input_image(const fs::path& path) {
  return has_image_extension(path) || lower_extension(path) == ".ppm";
}

std::vector<fs::path> image_paths(const fs::path& path) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (failure) {
    throw InputError(Location{path}, "cannot read: {}; {}", failure.message(),
                     describe_folder(path));
  }
  if (!fs::is_directory(status)) {
    if (fs::is_regular_file(status) && is_input_image(path)) return {path};
    throw InputError(Location{path}, "neither a folder nor a {} file", kImageFormats);
  }
  std::vector<fs::path> paths;
  for (const std::string& name : list_folder(path)) {
    // macOS leaves a "._NAME" beside each file that it copies.
    if (!has_any_image_extension(name) || name.starts_with("._")) continue;
    if (!fs::is_directory(path / name, failure)) paths.push_back(path / name);
  }
  if (paths.empty()) {
    throw InputError(Location{path}, "no {} file is directly in this folder; {}", kImageFormats,
                     describe_folder(path));
  }
  return paths;
}

}  // namespace

std::vector<ImageFile> list_images(const fs::path& path, std::optional<PixelRange> pixel_range) {
  return inspect_images(image_paths(path), pixel_range);
}

std::vector<ImageFile> inspect_images(const std::vector<fs::path>& paths,
                                      std::optional<PixelRange> pixel_range) {
  const auto stem_of = [](fs::path image) { return image.replace_extension(); };
  std::set<fs::path> readable_stems;
  std::set<fs::path> preferred_stems;
  for (const fs::path& image : paths) {
    if (is_input_image(image)) readable_stems.insert(stem_of(image));
    if (is_input_image(image) && !has_tiff_extension(image)) preferred_stems.insert(stem_of(image));
  }
  std::vector<ImageFile> files;
  Diagnostics diagnostics;
  for (const fs::path& image : paths) {
    // Skip an image in an unsupported format if it has a converted copy. Otherwise it is an error.
    if (!is_input_image(image) && readable_stems.contains(stem_of(image))) continue;
    // A TIFF is often the original of a copy in another format, which is then read instead.
    if (has_tiff_extension(image) && preferred_stems.contains(stem_of(image))) continue;
    diagnostics.attempt({image}, [&] {
      const ImageInfo info = read_image_info(image);
      files.push_back({image, info.upright_size(), info.orientation, pixel_range});
    });
  }
  diagnostics.report();
  return files;
}

RgbImage read_rgb(const ImageFile& file) {
  RgbImage image{file.size, std::vector<std::uint8_t>(std::size_t{3} * file.size.area())};
  decode_image(file.path, file.size, 3, image.pixels, file.orientation, file.pixel_range);
  return image;
}

}  // namespace dnv2::image
