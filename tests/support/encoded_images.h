// Image files for the tests of datasets and of the loader.
#pragma once

#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "base/geometry.h"
#include "base/random.h"

namespace dnv2::test {

using Pixels = std::vector<std::uint8_t>;

inline Pixels random_rgb(Size size, std::uint64_t seed = 0) {
  Random random(seed);
  Pixels rgb(size.area() * 3);
  std::ranges::generate(rgb, [&] { return random.integer(0, 255); });
  return rgb;
}

// Encodes an image in the format of `extension`. `image` has OpenCV's channel order, BGR.
inline std::string encode(const std::string& extension, const cv::Mat& image,
                          const std::vector<int>& options = {}) {
  Pixels bytes;
  cv::imencode(extension, image, bytes, options);
  return {bytes.begin(), bytes.end()};
}

inline std::string encode_rgb(const std::string& extension, Size size, Pixels rgb,
                              const std::vector<int>& options = {}) {
  for (std::size_t i = 0; i < rgb.size(); i += 3) std::swap(rgb[i], rgb[i + 2]);
  return encode(extension, cv::Mat(size.height, size.width, CV_8UC3, rgb.data()), options);
}

}  // namespace dnv2::test
