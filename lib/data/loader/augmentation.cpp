#include "data/loader/augmentation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/random.h"

namespace dnv2::loader {
namespace {

using Point = std::array<double, 2>;
using Rgb = std::array<double, 3>;

// Maps a point of the network's input back to its source on the canvas (the zero-padded frame).
Point canvas_point(Point point, const spec::Preprocessing& preprocessing, const Draws& draws) {
  const double width = preprocessing.output_size.width;
  const double height = preprocessing.output_size.height;
  const double u = point[0] + draws.shift_x - width / 2;
  const double v = point[1] + draws.shift_y - height / 2;
  double x = width / 2 + u * std::cos(draws.rotation) - v * std::sin(draws.rotation);
  double y = height / 2 + u * std::sin(draws.rotation) + v * std::cos(draws.rotation);

  x = draws.zoom * (x - draws.zoom_origin_x) + draws.translate_x;
  y = draws.zoom * (y - draws.zoom_origin_y) + draws.translate_y;
  if (draws.hflip) x = width - x;
  if (draws.vflip) y = height - y;
  return {(x + preprocessing.crop_left) / preprocessing.scale_width,
          (y + preprocessing.crop_top) / preprocessing.scale_height};
}

// Applies the colour augmentation. Hue rotates and saturation scales the chroma in YIQ space.
Rgb recolored(Rgb color, double contrast_center, const Draws& draws) {
  constexpr std::array<Rgb, 3> kQuarterTurn{
      {{0.168, -0.328, 1.25}, {0.330, 0.035, -1.05}, {-0.497, 0.292, -0.203}}};
  for (double& value : color) value += draws.contrast * (value - contrast_center);

  const auto [red, green, blue] = color;
  const double luma = 0.299 * red + 0.587 * green + 0.114 * blue;
  const double hue = draws.hue * std::numbers::pi / 180;
  for (int i = 0; i < 3; ++i) {
    const double turned =
        red * kQuarterTurn[0][i] + green * kQuarterTurn[1][i] + blue * kQuarterTurn[2][i];
    const double chroma = std::cos(hue) * (color[i] - luma) + std::sin(hue) * turned;
    color[i] = luma + draws.saturation * chroma + draws.brightness;
  }
  return color;
}

// Returns the matrix M of an affine function, such that map(p) = (p, 1) · M.
template <std::size_t kSize>
std::array<std::array<float, kSize>, kSize + 1> affine_matrix(const auto& map) {
  const std::array<double, kSize> origin = map(std::array<double, kSize>{});
  std::array<std::array<float, kSize>, kSize + 1> matrix{};
  for (std::size_t row = 0; row < kSize; ++row) {
    std::array<double, kSize> unit{};
    unit[row] = 1;
    const std::array<double, kSize> image = map(unit);
    for (std::size_t i = 0; i < kSize; ++i) matrix[row][i] = image[i] - origin[i];
  }
  std::ranges::copy(origin, matrix.back().begin());
  return matrix;
}

void draw_zoom(const spec::SpatialAugmentation& spatial, Size input, Random& random, Draws& draws) {
  const bool is_centered = spatial.zooming == spec::Zooming::kCentered;
  draws.zoom =
      is_centered ? std::exp(random.uniform(std::log(spatial.zoom_min), std::log(spatial.zoom_max)))
                  : random.uniform(spatial.zoom_min, spatial.zoom_max);
  const auto origin = [&](int side) {
    const double anywhere = random.uniform();
    return (is_centered ? 0.5 : anywhere) * side * (1 - 1 / draws.zoom);
  };
  draws.zoom_origin_x = origin(input.width);
  draws.zoom_origin_y = origin(input.height);
}

}  // namespace

// Every random number is drawn even if unused, so that one setting never changes another's draw.
Draws draw_augmentation(const spec::Augmentation& augmentation, std::uint64_t seed,
                        Position position, int tile) {
  const auto& [preprocessing, spatial, color, mosaic_epochs] = augmentation;
  const auto epoch = static_cast<std::uint64_t>(position.epoch);
  Random random = tile == 0 ? Random(seed, RandomUse::kAugment, {epoch, position.sample})
                            : Random(seed, RandomUse::kAugment,
                                     {epoch, position.sample, static_cast<std::uint64_t>(tile)});
  const auto within = [&](double limit) { return random.uniform(-limit, limit); };
  const auto whole_within = [&](float limit) {
    return static_cast<int>(random.integer(-static_cast<int>(limit), static_cast<int>(limit)));
  };

  Draws draws;
  const double rotation = within(spatial.rotate_rad_max);
  if (random.chance(spatial.rotate_probability)) draws.rotation = rotation;
  draw_zoom(spatial, preprocessing.output_size, random, draws);
  draws.translate_x = whole_within(spatial.translate_max_x);
  draws.translate_y = whole_within(spatial.translate_max_y);
  draws.hflip = random.chance(spatial.hflip_probability);
  draws.vflip = random.chance(spatial.vflip_probability);

  draws.contrast = random.truncated_normal(color.contrast_scale_max / 2);
  draws.hue = random.truncated_normal(color.hue_rotation_max / 2);
  draws.saturation = 1 + within(color.saturation_shift_max);
  draws.brightness = random.truncated_normal(color.color_shift_stddev);
  return draws;
}

std::uint32_t draw_noise(std::uint64_t seed, Position position) {
  Random random(seed, RandomUse::kDrops,
                {static_cast<std::uint64_t>(position.epoch), position.sample});
  return static_cast<std::uint32_t>(random.bits());
}

Size canvas_size(const spec::Preprocessing& preprocessing, std::span<const data::Frame> frames) {
  Size canvas = preprocessing.output_size;
  if (preprocessing.tiles) return canvas;  // no crop is larger
  for (const data::Frame& frame : frames) {
    const Size content = spec::content_size(preprocessing, frame.size);
    canvas = {std::max(canvas.width, content.width), std::max(canvas.height, content.height)};
  }
  return canvas;
}

device::ImageWarp make_warp(const spec::Augmentation& augmentation, Size image, Size canvas,
                            const Draws& draws) {
  const spec::Preprocessing& preprocessing = augmentation.preprocessing;
  const double contrast_center = augmentation.color.contrast_center;
  return {
      .stored = image,
      .content = spec::content_size(preprocessing, image),
      .canvas = canvas,
      .to_canvas = affine_matrix<2>([&](Point p) { return canvas_point(p, preprocessing, draws); }),
      .color = affine_matrix<3>([&](Rgb rgb) { return recolored(rgb, contrast_center, draws); })};
}

}  // namespace dnv2::loader
