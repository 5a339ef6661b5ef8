// Tensors in fp64 for the reference implementations, and their comparison with a backend's.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

#include "base/random.h"
#include "compute/device/tensor.h"

namespace dnv2::conformance {

struct Values {
  Values() = default;
  explicit Values(device::Shape extents) : shape(extents), data(extents.elements()) {}

  std::size_t index(int image, int y, int x, int channel) const {
    return ((image * shape.height + y) * shape.width + x) * shape.channels + channel;
  }
  double& at(int image, int y, int x, int channel) { return data[index(image, y, x, channel)]; }
  double at(int image, int y, int x, int channel) const {
    return data[index(image, y, x, channel)];
  }
  bool contains(int y, int x) const {
    return y >= 0 && y < shape.height && x >= 0 && x < shape.width;
  }
  bool present() const { return !data.empty(); }

  device::Shape shape;
  std::vector<double> data;
};

constexpr device::Shape vector_shape(int length) { return {1, 1, 1, length}; }

// Calls action(image, y, x, channel) for each element.
void for_each_element(const device::Shape& shape, const auto& action) {
  for (int image = 0; image < shape.batch; ++image) {
    for (int y = 0; y < shape.height; ++y) {
      for (int x = 0; x < shape.width; ++x) {
        for (int channel = 0; channel < shape.channels; ++channel) action(image, y, x, channel);
      }
    }
  }
}

// Returns the nearest value that the type can hold, with ties going to even.
double round_to(device::DataType type, double value);

// Returns uniform values in [low, high], exact in `type` so that backend and reference start equal.
Values random_values(Random& random, device::Shape shape, device::DataType type, double low = -1,
                     double high = 1);

std::vector<std::byte> encode(const Values& values, device::DataType type);
Values decode(const std::vector<std::byte>& bytes, device::Shape shape, device::DataType type);

// The error allowed for fp32 arithmetic, as a fraction of a result's largest element.
inline constexpr double kFloatError = 1e-5;

// Checks each element to within one rounding to `type`, plus `error` times the largest |want|.
testing::AssertionResult is_close(const Values& got, const Values& want,
                                  device::DataType type = device::DataType::kFloat32,
                                  double error = kFloatError);

}  // namespace dnv2::conformance
