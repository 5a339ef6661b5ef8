// Resizing, geometric augmentation and colour augmentation, in one pass from the stored bytes.
#pragma once

#include <algorithm>
#include <cmath>

#include "compute/device/operations.h"
#include "compute/kernels/launch.h"

namespace dnv2::kernels {

template <int kChannels>
struct Color {
  float channel[kChannels];

  DNV2_HOST_DEVICE static Color grey(float level) {
    Color color;
    for (float& value : color.channel) value = level;
    return color;
  }
};

// Interpolates read(x, y) bilinearly. It skips taps of zero weight, so flips and whole-pixel shifts
// cost one read.
template <int kChannels, typename Read>
DNV2_HOST_DEVICE inline Color<kChannels> interpolate(float x, float y, const Read& read) {
  const float left = std::floor(x);
  const float top = std::floor(y);
  Color<kChannels> sum{};
  const auto add_tap = [&](int across, int down) {
    const float weight = (down ? y - top : 1 - (y - top)) * (across ? x - left : 1 - (x - left));
    if (weight == 0) return;
    const Color<kChannels> tap =
        read(static_cast<int>(left) + across, static_cast<int>(top) + down);
    for (int c = 0; c < kChannels; ++c) sum.channel[c] += weight * tap.channel[c];
  };
  add_tap(0, 0);
  add_tap(1, 0);
  add_tap(0, 1);
  add_tap(1, 1);
  return sum;
}

// Samples one stored image, stretched and placed on its canvas as device::ImageWarp describes.
template <int kChannels>
struct Canvas {
  const std::uint8_t* pixels;
  const device::ImageWarp& warp;

  DNV2_HOST_DEVICE Color<kChannels> stored_at(std::size_t column, std::size_t row) const {
    const std::uint8_t* bytes = pixels + (row * warp.stored.width + column) * kChannels;
    Color<kChannels> color;
    for (int c = 0; c < kChannels; ++c) color.channel[c] = bytes[c] * (1.0F / 255);
    return color;
  }

  DNV2_HOST_DEVICE Color<kChannels> at(int x, int y) const {
    if (x < 0 || y < 0 || x >= warp.canvas.width || y >= warp.canvas.height) {
      return Color<kChannels>::grey(0.5F);
    }
    if (x >= warp.content.width || y >= warp.content.height) return {};
    if (warp.content == warp.stored) return stored_at(x, y);
    const float step_x = static_cast<float>(warp.stored.width) / warp.content.width;
    const float step_y = static_cast<float>(warp.stored.height) / warp.content.height;
    return interpolate<kChannels>(x * step_x, y * step_y, [this](int u, int v) {
      return stored_at(std::min(u, warp.stored.width - 1), std::min(v, warp.stored.height - 1));
    });
  }

  DNV2_HOST_DEVICE Color<kChannels> sample(int output_x, int output_y) const {
    const auto coordinate = [&](int axis, int extent) {
      const auto& matrix = warp.to_canvas;
      const float exact = (output_x + 0.5F) * matrix[0][axis] +
                          (output_y + 0.5F) * matrix[1][axis] + matrix[2][axis] - 0.5F;
      // Clamp so that an extreme zoom cannot overflow an int. Beyond the canvas, all is grey.
      return std::clamp(exact, -1.0F, static_cast<float>(extent));
    };
    const float x = coordinate(0, warp.canvas.width);
    const float y = coordinate(1, warp.canvas.height);
    // Most samples lie well inside an image that needs no stretching, and can skip at()'s tests.
    if (warp.content == warp.stored && x >= 0 && y >= 0 && x < warp.stored.width - 1 &&
        y < warp.stored.height - 1) {
      return interpolate<kChannels>(x, y, [this](int u, int v) { return stored_at(u, v); });
    }
    return interpolate<kChannels>(x, y, [this](int u, int v) { return at(u, v); });
  }
};

DNV2_HOST_DEVICE inline Color<3> recolor(const Color<3>& color, const device::ImageWarp& warp) {
  Color<3> result;
  for (int c = 0; c < 3; ++c) {
    float value = warp.color[3][c];
    for (int from = 0; from < 3; ++from) value += color.channel[from] * warp.color[from][c];
    result.channel[c] = std::clamp(value, 0.0F, 1.0F);
  }
  return result;
}

template <typename T, int kChannels>
struct WarpKernel {
  device::Warp op;

  DNV2_HOST_DEVICE void operator()(int row, int x) const {
    const device::Shape& shape = op.output.shape;
    const device::ImageWarp& warp = warp_at(row / shape.height, x, row % shape.height);
    const Canvas<kChannels> canvas{op.pixels + warp.offset, warp};
    Color<kChannels> color = canvas.sample(x, row % shape.height);
    if constexpr (kChannels == 3) color = recolor(color, warp);

    T* output = static_cast<T*>(op.output.data) +
                (static_cast<std::size_t>(row) * shape.width + x) * shape.channels;
    for (int c = 0; c < kChannels; ++c) output[c] = static_cast<T>(color.channel[c]);
    for (int c = kChannels; c < shape.channels; ++c) output[c] = static_cast<T>(0.0F);
  }

  DNV2_HOST_DEVICE const device::ImageWarp& warp_at(int image, int x, int y) const {
    if (!op.mosaics) return op.warps[image];
    const device::Mosaic& mosaic = op.mosaics[image];
    const int part = (x >= mosaic.x ? 1 : 0) + (y >= mosaic.y ? 2 : 0);
    return part == 0 ? op.warps[image] : mosaic.others[part - 1];
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::Warp& op, std::byte* /*scratch*/) {
  const Grid grid{op.output.shape.batch * op.output.shape.height, op.output.shape.width};
  with_element_type<Launcher>(op.output.type, [&]<typename T>(std::type_identity<T>) {
    if (op.channels == 1) {
      launch(grid, WarpKernel<T, 1>{op});
    } else {
      launch(grid, WarpKernel<T, 3>{op});
    }
  });
}

}  // namespace dnv2::kernels
