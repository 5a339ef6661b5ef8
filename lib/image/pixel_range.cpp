#include "image/pixel_range.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/geometry.h"
#include "base/liveness.h"
#include "base/paths.h"
#include "image/decode.h"

namespace dnv2::image {
namespace {

namespace fs = std::filesystem;

constexpr int kHighestValue = 65535;

bool is_16_bit_file(const fs::path& path) {
  constexpr std::array kAlways8Bits = {".jpg", ".jpeg", ".jfif", ".bmp", ".webp"};
  if (std::ranges::count(kAlways8Bits, lower_extension(path)) > 0) return false;
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return false;
  note_progress();
  std::ifstream file(path, std::ios::binary);
  return has_16_bits(file);
}

// Returns up to `wanted` 16-bit files. Each pass takes evenly spaced files from the whole list, and
// no more than about `most_tried` files are opened.
std::vector<fs::path> sample_16_bit_files(std::span<const fs::path> images, std::size_t wanted,
                                          std::size_t most_tried) {
  const std::size_t step = divide_up(images.size(), wanted);
  std::vector<fs::path> sample;
  for (std::size_t first = 0; first < step && first * wanted < most_tried; ++first) {
    for (std::size_t i = first; i < images.size(); i += step) {
      if (is_16_bit_file(images[i])) sample.push_back(images[i]);
      if (sample.size() == wanted) return sample;
    }
  }
  return sample;
}

// Counts the pixels of each value. Each image is sampled on a grid, so that large ones are quick.
std::vector<std::int64_t> count_values(std::span<const fs::path> images) {
  constexpr int kMostSamplesAcross = 1024;
  std::vector<std::int64_t> counts(kHighestValue + 1);
  for (const fs::path& path : images) {
    cv::Mat image;
    try {
      image = decode_in_full_depth(path, read_image_header(path), /*channels=*/3);
    } catch (const InputError&) {
      continue;  // whatever uses a damaged image reports it
    }
    if (image.type() != CV_16UC3) continue;
    for (int y = 0; y < image.rows; y += divide_up(image.rows, kMostSamplesAcross)) {
      for (int x = 0; x < image.cols; x += divide_up(image.cols, kMostSamplesAcross)) {
        for (const std::uint16_t value : image.at<cv::Vec3w>(y, x).val) ++counts[value];
      }
    }
    note_progress();
  }
  return counts;
}

std::optional<PixelRange> range_of(std::span<const fs::path> images) {
  constexpr std::int64_t kPixelsPerOutlier = 1000;
  std::vector<std::int64_t> counts = count_values(images);
  if (std::ranges::max(counts) == 0) return std::nullopt;
  counts.front() = counts.back() = 0;
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const std::int64_t total = counts.back();
  if (total == 0) return PixelRange{};  // the images are pure black and white

  const auto value_at = [&](std::int64_t rank) {
    return static_cast<int>(std::ranges::upper_bound(counts, rank) - counts.begin());
  };
  const int low = value_at(total / kPixelsPerOutlier);
  return PixelRange{low, std::max(value_at(total - 1 - total / kPixelsPerOutlier), low + 1)};
}

int levels_left(PixelRange in_use, PixelRange mapped) {
  const auto level = [&](int value) {
    return std::clamp(255 * (value - mapped.min) / (mapped.max - mapped.min), 0, 255);
  };
  return level(in_use.max) - level(in_use.min) + 1;
}

}  // namespace

std::optional<PixelRange> measure_pixel_range(std::span<const fs::path> images) {
  constexpr std::size_t kSampledImages = 64;
  return range_of(sample_16_bit_files(images, kSampledImages, images.size()));
}

std::optional<LostContrast> find_lost_contrast(std::span<const fs::path> images,
                                               std::optional<PixelRange> range) {
  constexpr std::size_t kSampledImages = 8;
  constexpr std::size_t kMostOpened = 256;
  // The high byte leaves a 14-bit camera at most 64 levels. A range that was chosen on purpose may
  // be wider than these few images need, so it is doubted only if it leaves far fewer.
  const int too_few = range ? 16 : 64;
  const std::vector<fs::path> sample = sample_16_bit_files(images, kSampledImages, kMostOpened);
  const PixelRange mapped = range.value_or(PixelRange{});
  std::optional<PixelRange> in_use = range_of(sample);
  if (!in_use || levels_left(*in_use, mapped) > too_few) return std::nullopt;

  in_use = measure_pixel_range(images);  // a larger sample, since the user will copy the range
  if (!in_use || levels_left(*in_use, mapped) > too_few) return std::nullopt;
  return LostContrast{sample.front(), *in_use, levels_left(*in_use, mapped)};
}

}  // namespace dnv2::image
