// Converts images between the runtime's [row][column][channel] and ONNX's [channel][row][column].
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace dnv2::image {

// Converts interleaved pixels to channel planes. Integer pixels are divided by 255.
template <typename T>
std::vector<float> to_planes(const std::vector<T>& pixels, int channels) {
  constexpr float kWhite = std::is_integral_v<T> ? 255 : 1;
  std::vector<float> planes;
  planes.reserve(pixels.size());
  for (int channel = 0; channel < channels; ++channel) {
    for (std::size_t at = channel; at < pixels.size(); at += channels) {
      planes.push_back(static_cast<float>(pixels[at]) / kWhite);
    }
  }
  return planes;
}

inline std::vector<std::uint8_t> to_pixel_bytes(const std::vector<float>& planes, int channels) {
  std::vector<std::uint8_t> pixels(planes.size());
  auto value = planes.begin();
  for (int channel = 0; channel < channels; ++channel) {
    for (std::size_t at = channel; at < pixels.size(); at += channels) {
      pixels[at] = static_cast<std::uint8_t>(std::lround(255 * std::clamp(*value++, 0.0F, 1.0F)));
    }
  }
  return pixels;
}

}  // namespace dnv2::image
