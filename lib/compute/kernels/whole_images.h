// Operations that treat all pixels of an image alike: global pools, gates and drops.
#pragma once

#include <cstdint>

#include "compute/device/operations.h"
#include "compute/kernels/lanes.h"
#include "compute/kernels/noise.h"
#include "compute/kernels/reduce.h"

namespace dnv2::kernels {

constexpr int pixels_per_image(const device::Shape& shape) { return shape.height * shape.width; }

// Computes partial sums over pixels, in a table with a column for each channel of each image.
template <typename T, int kRows>
struct ImageSumsKernel {
  device::SumImages op;
  Partials sums;

  DNV2_HOST_DEVICE void operator()(int partial, int column) const {
    const device::Shape& shape = op.input.shape;
    const int groups = shape.channels / kLanes;
    const int first_pixel = column / groups * pixels_per_image(shape);
    const RowRange pixels(partial, kRows, pixels_per_image(shape));
    Lanes sum{};
    for (int pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      const std::size_t at = group_at(shape, first_pixel + pixel, column % groups);
      const Lanes value = load<T>(op.input.data, at);
      sum = sum + (op.weights.present() ? value * load<T>(op.weights.data, at) : value);
    }
    for (int i = 0; i < kLanes; ++i) sums.at(partial, column * kLanes + i) = sum.lane[i];
  }
};

template <typename T>
struct ScaleImagesKernel {
  device::ScaleImages op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const device::Shape& shape = op.output.shape;
    const std::size_t at = group_at(shape, pixel, group);
    const int image = pixel / pixels_per_image(shape);
    const Lanes factors = op.constant * load<T>(op.factors.data, group_at(shape, image, group));
    store<T>(op.output.data, at,
             op.input.present() ? factors * load<T>(op.input.data, at) : factors);
  }
};

template <typename T>
struct DropImagesKernel {
  device::DropImages op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const std::uint32_t noise = op.warps[pixel / pixels_per_image(op.input.shape)].noise;
    const float factor = uniform_of(noise, op.salt) < op.rate ? 0 : 1 / (1 - op.rate);
    const std::size_t at = group_at(op.input.shape, pixel, group);
    store<T>(op.output.data, at, factor * load<T>(op.input.data, at));
  }
};

template <typename Launcher>
Partials image_sums(const device::Shape& shape, std::byte* scratch) {
  return {reinterpret_cast<double*>(scratch),
          divide_up(pixels_per_image(shape), Launcher::kRowsPerPartial),
          shape.batch * shape.channels};
}

template <typename Launcher>
std::size_t scratch_bytes(const device::SumImages& op) {
  return image_sums<Launcher>(op.input.shape, nullptr).bytes();
}

template <typename Launcher>
void run(const Launcher& launch, const device::SumImages& op, std::byte* scratch) {
  with_element_type<Launcher>(op.input.type, [&]<typename T>(std::type_identity<T>) {
    const Partials sums = image_sums<Launcher>(op.input.shape, scratch);
    launch(Grid{sums.rows, sums.columns / kLanes},
           ImageSumsKernel<T, Launcher::kRowsPerPartial>{op, sums});
    store_totals<T>(launch, sums, op.constant, op.output.data);
  });
}

template <typename Launcher>
void run(const Launcher& launch, const device::ScaleImages& op, std::byte* /*scratch*/) {
  launch_per_group<ScaleImagesKernel>(launch, op, op.output.type, op.output.shape);
}

template <typename Launcher>
void run(const Launcher& launch, const device::DropImages& op, std::byte* /*scratch*/) {
  launch_per_group<DropImagesKernel>(launch, op, op.input.type, op.input.shape);
}

}  // namespace dnv2::kernels
