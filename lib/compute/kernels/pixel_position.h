#pragma once

#include <cstddef>

#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

struct PixelPosition {
  int image;
  int y;
  int x;

  DNV2_HOST_DEVICE static PixelPosition of(const device::Shape& shape, int pixel) {
    return {pixel / shape.width / shape.height, pixel / shape.width % shape.height,
            pixel % shape.width};
  }

  DNV2_HOST_DEVICE bool inside(const device::Shape& shape) const {
    return y >= 0 && y < shape.height && x >= 0 && x < shape.width;
  }

  DNV2_HOST_DEVICE int index_in(const device::Shape& shape) const {
    return (image * shape.height + y) * shape.width + x;
  }

  DNV2_HOST_DEVICE std::size_t group_in(const device::Shape& shape, int group) const {
    return group_at(shape, index_in(shape), group);
  }
};

}  // namespace dnv2::kernels
