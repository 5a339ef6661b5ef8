#include "image/network_input.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <utility>

namespace dnv2::image {
namespace {

// This reimplements Pillow's three-lobe Lanczos resize, since matching TAO's detections needs the
// same input bytes. cv::resize() uses four lobes, and does not antialias when shrinking.
constexpr double kLobes = 3;
constexpr int kFractionBits = 22;  // fractional bits of the fixed-point filter weights
constexpr int kOneHalf = 1 << (kFractionBits - 1);

double lanczos(double x) {
  const auto sinc = [](double t) {
    return t == 0 ? 1 : std::sin(std::numbers::pi * t) / (std::numbers::pi * t);
  };
  return std::abs(x) < kLobes ? sinc(x) * sinc(x / kLobes) : 0;
}

// The consecutive source pixels that make up one output pixel, with their filter weights.
struct Taps {
  int first = 0;
  std::vector<int> weights;
};

std::vector<Taps> taps_along(int source_length, int output_length) {
  const double step = static_cast<double>(source_length) / output_length;
  const double widening = std::max(step, 1.0);
  std::vector<Taps> all(output_length);
  for (int output = 0; output < output_length; ++output) {
    const double center = (output + 0.5) * step;
    const int first = std::max<int>(std::lround(center - kLobes * widening), 0);
    const int end = std::min<int>(std::lround(center + kLobes * widening), source_length);
    std::vector<double> exact;
    for (int i = first; i < end; ++i) exact.push_back(lanczos((i - center + 0.5) / widening));
    const double total = std::accumulate(exact.begin(), exact.end(), 0.0);
    all[output].first = first;
    for (const double weight : exact) {
      all[output].weights.push_back(std::lround(weight / total * (1 << kFractionBits)));
    }
  }
  return all;
}

std::uint8_t to_byte(int sum) { return std::clamp((sum + kOneHalf) >> kFractionBits, 0, 255); }

RgbImage with_width(const RgbImage& source, int width) {
  const std::vector<Taps> columns = taps_along(source.size.width, width);
  RgbImage result{{width, source.size.height}, {}};
  result.pixels.resize(std::size_t{3} * width * source.size.height);
  std::uint8_t* output = result.pixels.data();
  for (std::size_t row = 0; std::cmp_less(row, source.size.height); ++row) {
    for (const Taps& taps : columns) {
      const std::uint8_t* pixel = &source.pixels[3 * (row * source.size.width + taps.first)];
      std::array<int, 3> sums{};
      for (const int weight : taps.weights) {
        sums[0] += weight * pixel[0];
        sums[1] += weight * pixel[1];
        sums[2] += weight * pixel[2];
        pixel += 3;
      }
      output = std::ranges::transform(sums, output, to_byte).out;
    }
  }
  return result;
}

RgbImage with_height(const RgbImage& source, int height) {
  const std::size_t row_bytes = std::size_t{3} * source.size.width;
  RgbImage result{{source.size.width, height}, std::vector<std::uint8_t>(row_bytes * height)};
  std::uint8_t* output = result.pixels.data();
  for (const Taps& taps : taps_along(source.size.height, height)) {
    const std::uint8_t* row = &source.pixels[taps.first * row_bytes];
    std::vector<int> sums(row_bytes);
    for (const int weight : taps.weights) {
      for (std::size_t i = 0; i < row_bytes; ++i) sums[i] += weight * row[i];
      row += row_bytes;
    }
    output = std::ranges::transform(sums, output, to_byte).out;
  }
  return result;
}

// Converts RGB to grey with the ITU-R 601 luma weights, in 16-bit fixed point.
std::vector<std::uint8_t> luma_of(const RgbImage& image) {
  std::vector<std::uint8_t> grey(image.size.area());
  for (std::size_t i = 0; i < grey.size(); ++i) {
    const std::uint8_t* rgb = &image.pixels[3 * i];
    grey[i] = (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16;
  }
  return grey;
}

RgbImage padded_to(const RgbImage& source, Size size) {
  RgbImage result{size, std::vector<std::uint8_t>(std::size_t{3} * size.area())};
  copy_region(source.pixels, source.size, 3, {.size = source.size}, result.pixels, size.width);
  return result;
}

}  // namespace

void resize_bilinearly(std::span<const std::uint8_t> pixels, Size size, int channels, Size new_size,
                       std::span<std::uint8_t> result) {
  const cv::Mat from(size.height, size.width, CV_8UC(channels),
                     const_cast<std::uint8_t*>(pixels.data()));
  cv::Mat to(new_size.height, new_size.width, CV_8UC(channels), result.data());
  // The exact variant gives the same bytes on every CPU.
  cv::resize(from, to, to.size(), 0, 0, cv::INTER_LINEAR_EXACT);
}

void copy_region(std::span<const std::uint8_t> pixels, Size size, int channels, Region region,
                 std::span<std::uint8_t> result, int result_width) {
  for (std::size_t row = 0; std::cmp_less(row, region.size.height); ++row) {
    std::copy_n(&pixels[((region.top + row) * size.width + region.left) * channels],
                region.size.width * channels, &result[row * result_width * channels]);
  }
}

std::vector<std::uint8_t> to_network_input(RgbImage image, Size content, Size input, int channels,
                                           Filter filter) {
  if (filter == Filter::kBilinear && image.size != content) {
    RgbImage resized{content, std::vector<std::uint8_t>(std::size_t{3} * content.area())};
    resize_bilinearly(image.pixels, image.size, 3, content, resized.pixels);
    image = std::move(resized);
  }
  if (image.size.width != content.width) image = with_width(image, content.width);
  if (image.size.height != content.height) image = with_height(image, content.height);
  if (content != input) image = padded_to(image, input);
  return channels == 1 ? luma_of(image) : std::move(image.pixels);
}

}  // namespace dnv2::image
