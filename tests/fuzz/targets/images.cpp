// Fuzzes the reader of image headers, and our use of libtiff for small images.

#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "fuzz/targets/targets.h"
#include "image/header.h"
#include "image/image.h"
#include "support/test_files.h"

namespace dnv2::fuzz {
namespace {

void read_image(std::string_view input) {
  constexpr std::int64_t kMostDecodedPixels = 1 << 16;
  std::istringstream file{std::string(input)};
  const std::optional<image::ImageHeader> header = image::parse_image_header(file);
  if (!header || !image::is_valid_image_size(header->width, header->height)) {
    throw InputError("no usable header");
  }
  require(header->orientation >= 1 && header->orientation <= 8, "an orientation that EXIF has");
  require(header->bits == 8 || header->bits == 16, "8 or 16 bits");
  require(image::has_16_bits(file) == (header->bits == 16), "one depth, however it is read");
  if (!header->is_tiff || header->width * header->height > kMostDecodedPixels) return;

  const std::filesystem::path path = scratch_file("image", input);
  const image::ImageInfo info = image::read_image_info(path);
  std::vector<std::uint8_t> pixels(std::size_t{3} * info.size.area());
  image::decode_image(path, info.upright_size(), 3, pixels, info.orientation, PixelRange{10, 900});
}

std::vector<std::string> image_seeds() {
  std::vector<std::string> seeds;
  for (const auto& file : std::filesystem::directory_iterator(test::data_path("fuzz/images"))) {
    seeds.push_back(read_file(file));
  }
  return seeds;
}

}  // namespace

Target images_target() { return {"images", read_image, image_seeds}; }

}  // namespace dnv2::fuzz
