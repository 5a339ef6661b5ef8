#include "spec/preprocessing.h"

#include <algorithm>
#include <cstdint>

namespace dnv2::spec {

Size content_size(const Preprocessing& preprocessing, Size image) {
  if (preprocessing.auto_resize) return preprocessing.output_size;
  if (!preprocessing.resize_to) return image;

  // Integer arithmetic, so that rounding cannot take a pixel off the side that sets the factor.
  const auto [shorter, longer] = std::minmax(image.width, image.height);
  const SideLengths wanted = *preprocessing.resize_to;
  const auto resized = [&](std::int64_t side) {
    const std::int64_t length =
        std::min(side * wanted.shorter / shorter, side * wanted.longer / longer);
    return std::max(static_cast<int>(length), 1);
  };
  return {resized(image.width), resized(image.height)};
}

}  // namespace dnv2::spec
