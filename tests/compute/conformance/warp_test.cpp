#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

using device::ImageWarp;

double bilinear(double x, double y, const auto& tap) {
  const auto left = static_cast<int>(std::floor(x));
  const auto top = static_cast<int>(std::floor(y));
  return std::lerp(std::lerp(tap(left, top), tap(left + 1, top), x - left),
                   std::lerp(tap(left, top + 1), tap(left + 1, top + 1), x - left), y - top);
}

// Samples one channel of one image, through the stages that ImageWarp describes.
struct Plane {
  const std::vector<std::uint8_t>& pixels;
  const ImageWarp& warp;
  int channels;
  int channel;

  double stored(int x, int y) const {
    const int pixel = std::min(y, warp.stored.height - 1) * warp.stored.width +
                      std::min(x, warp.stored.width - 1);
    return pixels.at(warp.offset + pixel * channels + channel) / 255.0;
  }

  double canvas(int x, int y) const {
    if (x < 0 || y < 0 || x >= warp.canvas.width || y >= warp.canvas.height) return 0.5;
    if (x >= warp.content.width || y >= warp.content.height) return 0;
    return bilinear(1.0 * x * warp.stored.width / warp.content.width,
                    1.0 * y * warp.stored.height / warp.content.height,
                    [this](int column, int row) { return stored(column, row); });
  }

  double warped(int x, int y) const {
    const auto along = [&](int axis) {
      const auto& matrix = warp.to_canvas;
      return (x + 0.5) * matrix[0][axis] + (y + 0.5) * matrix[1][axis] + matrix[2][axis] - 0.5;
    };
    return bilinear(along(0), along(1),
                    [this](int column, int row) { return canvas(column, row); });
  }
};

Values reference_warp(const std::vector<std::uint8_t>& pixels, int channels,
                      const std::vector<ImageWarp>& warps, device::Shape shape) {
  Values result(shape);
  for_each_element(shape, [&](int image, int y, int x, int channel) {
    if (channel >= channels) return;
    const ImageWarp& warp = warps[image];
    const auto warped = [&](int source) {
      return Plane{pixels, warp, channels, source}.warped(x, y);
    };
    const auto& color = warp.color;
    result.at(image, y, x, channel) =
        channels == 1 ? warped(0)
                      : std::clamp(warped(0) * color[0][channel] + warped(1) * color[1][channel] +
                                       warped(2) * color[2][channel] + color[3][channel],
                                   0.0, 1.0);
  });
  return result;
}

class Warps : public Fixture {
 protected:
  // Checks the warps in colour and in grey, each with and without padding channels.
  void check(std::vector<ImageWarp> warps) {
    for (const int channels : {3, 1}) {
      std::vector<std::uint8_t> pixels;
      for (ImageWarp& warp : warps) {
        warp.offset = pixels.size();
        for (int i = 0; i < warp.stored.area() * channels; ++i) pixels.push_back(random().bits());
      }
      for (const int padded : {channels, device::kChannelGroup}) {
        SCOPED_TRACE(testing::Message() << channels << " channels in " << padded);
        const device::Tensor result = output({static_cast<int>(warps.size()), 11, 19, padded});
        run(device::Warp{array(pixels), channels, array(warps), result});
        EXPECT_TRUE(
            is_close(read(result), reference_warp(pixels, channels, warps, result.shape), type()));
      }
    }
  }
};

TEST_P(Warps, CopiesPadsAndCrops) {
  check({{.stored = {19, 11}, .content = {19, 11}, .canvas = {19, 11}},
         {.stored = {13, 7}, .content = {13, 7}, .canvas = {19, 11}},
         {.stored = {23, 15}, .content = {23, 15}, .canvas = {25, 15}}});
}

TEST_P(Warps, Stretches) {
  check({{.stored = {31, 29}, .content = {19, 11}, .canvas = {19, 11}},
         {.stored = {7, 5}, .content = {19, 11}, .canvas = {19, 11}},
         {.stored = {19, 5}, .content = {19, 11}, .canvas = {19, 11}},
         {.stored = {1, 1}, .content = {19, 11}, .canvas = {19, 11}}});
}

TEST_P(Warps, FlipsShiftsAndRotatesPastTheCanvas) {
  check({{.stored = {19, 11},
          .content = {19, 11},
          .canvas = {19, 11},
          .to_canvas = {{{-1, 0}, {0, 1}, {22, -2}}}},
         {.stored = {15, 9},
          .content = {15, 9},
          .canvas = {19, 11},
          .to_canvas = {{{1.3F, 0.4F}, {-0.4F, 1.3F}, {-1.7F, -4.2F}}}},
         {.stored = {27, 17},
          .content = {19, 11},
          .canvas = {19, 11},
          .to_canvas = {{{0.7F, -0.2F}, {0.2F, 0.7F}, {5.6F, 1.1F}}}},
         {.stored = {3, 3},
          .content = {3, 3},
          .canvas = {19, 11},
          .to_canvas = {{{1, 0}, {0, 1}, {-5000, 7000}}}}});
}

TEST_P(Warps, RecoloursTheFillTooAndClamps) {
  check({{.stored = {15, 9},
          .content = {15, 9},
          .canvas = {19, 11},
          .to_canvas = {{{1, 0}, {0, 1}, {-2.5F, 0}}},
          .color = {{{1.4F, 0.1F, -0.3F},
                     {-0.2F, 0.9F, 0.2F},
                     {0.3F, -0.4F, 1.2F},
                     {-0.2F, 0.3F, 0.1F}}}}});
}

TEST_P(Warps, EachPartOfAMosaicHasItsOwn) {
  constexpr Size kSize{19, 11};
  std::vector<std::uint8_t> pixels;
  std::vector<ImageWarp> parts;
  for (int part = 0; part < 4; ++part) {
    parts.push_back(
        {pixels.size(), kSize, kSize, kSize, {{{0.9F, 0}, {0, 0.9F}, {0.3F * part, 1}}}});
    for (int i = 0; i < 3 * kSize.area(); ++i) pixels.push_back(random().bits());
  }
  const Values wholes = reference_warp(pixels, 3, parts, {4, 11, 19, 3});
  Values want({2, 11, 19, 3});
  for_each_element(want.shape, [&](int image, int y, int x, int c) {
    const int part = image == 0 ? (x < 7 ? 0 : 1) + (y < 4 ? 0 : 2) : 0;
    want.at(image, y, x, c) = wholes.at(part, y, x, c);
  });

  const std::vector<device::Mosaic> mosaics = {{7, 4, {parts[1], parts[2], parts[3]}}, {}};
  const device::Tensor result = output(want.shape);
  run(device::Warp{array(pixels), 3, array(std::vector(2, parts[0])), result, array(mosaics)});
  EXPECT_TRUE(is_close(read(result), want, type()));
}

DNV2_RUN_ON_EVERY_SUBJECT(Warps);

}  // namespace
}  // namespace dnv2::conformance
