#include "model/pretrained/image_channels.h"

#include <array>
#include <cstddef>
#include <vector>

namespace dnv2::pretrained {

using model_io::StoredTensor;

StoredTensor for_image_channels(StoredTensor kernel, int channels) {
  if (kernel.shape.size() != 4 || kernel.shape[2] != (channels == 1 ? 3 : 1)) return kernel;
  constexpr std::array kLuma = {0.299F, 0.587F, 0.114F};
  const std::size_t taps = std::size_t{1} * kernel.shape[0] * kernel.shape[1];
  const std::size_t filters = kernel.shape[3];
  StoredTensor adapted{kernel.shape, std::vector<float>(taps * channels * filters)};
  adapted.shape[2] = channels;
  for (std::size_t i = 0; i < taps * 3 * filters; ++i) {
    const std::size_t grey = i / (3 * filters) * filters + i % filters;
    if (channels == 1) {
      adapted.values[grey] += kernel.values[i];
    } else {
      adapted.values[i] = kernel.values[grey] * kLuma.at(i / filters % 3);
    }
  }
  return adapted;
}

}  // namespace dnv2::pretrained
