#include "detect/boxes/decoder.h"

#include <algorithm>
#include <cmath>

namespace dnv2::detect {

Box Decoder::decode(Size grid, int cell, const device::CodedBox& coded) const {
  // Edge distances are clamped, so that the area of an unclipped box fits in a float.
  constexpr float kFarthest = 1e6F;
  const auto reach = [&](int edge) {
    return std::clamp(coding.scale * coded[edge], -kFarthest, kFarthest);
  };
  const int row = cell / grid.width;
  const int column = cell % grid.width;
  const float x = static_cast<float>(column * input.width) / grid.width + coding.offset;
  const float y = static_cast<float>(row * input.height) / grid.height + coding.offset;
  const float left = x - reach(0);
  const float top = y - reach(1);
  const Box box{left, top, std::max(x + reach(2), left), std::max(y + reach(3), top)};
  return convention.clips_candidates ? box.clipped_to(input) : box;
}

std::vector<Detection> Decoder::candidates(const device::Predictions& predictions, int class_index,
                                           float threshold) const {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  std::vector<Detection> found;
  const Size grid = predictions.grid;
  for (int i = 0; i < grid.area(); ++i) {
    const int cell =
        convention.reads_by_column ? i % grid.height * grid.width + i / grid.height : i;
    const float coverage = predictions.coverage_at(class_index, cell);
    if (!is_finite(coverage) || coverage <= threshold) continue;
    const device::CodedBox coded = predictions.box_at(class_index, cell);
    if (std::ranges::all_of(coded, is_finite)) {
      found.push_back({class_index, decode(grid, cell, coded), coverage});
    }
  }
  return found;
}

}  // namespace dnv2::detect
