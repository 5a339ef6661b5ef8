#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "compute/device/backend.h"

namespace dnv2::loader {

// An array in the backend's host memory, with an equal part for each image of a batch.
template <typename T>
class PerImage {
 public:
  PerImage(device::Backend& backend, std::size_t images, std::size_t each)
      : buffer_(backend.allocate_host(images * each * sizeof(T))), each_(each) {}

  std::span<const T> all() const { return {buffer_.data<T>(), buffer_.bytes() / sizeof(T)}; }
  std::span<T> of(std::size_t image) { return {buffer_.data<T>() + image * each_, each_}; }

  // Overwrites an image's part with `values`, and then with `filler`.
  void set(std::size_t image, std::span<const T> values, const T& filler = {}) {
    const std::span<T> part = of(image);
    std::fill(std::ranges::copy(values, part.begin()).out, part.end(), filler);
  }

 private:
  device::Buffer buffer_;
  std::size_t each_;
};

}  // namespace dnv2::loader
