#include "detect/boxes/decoder.h"

#include <algorithm>
#include <cmath>

namespace dnv2::detect {

Decoder::Decoder(const spec::Experiment& experiment, Size grid)
    : input_(experiment.augmentation.preprocessing.output_size),
      grid_(grid),
      coding_(experiment.model.box_coding) {}

Box Decoder::decode(int cell, const device::CodedBox& coded) const {
  const int row = cell / grid_.width;
  const int column = cell % grid_.width;
  const float x = static_cast<float>(column * input_.width) / grid_.width + coding_.offset;
  const float y = static_cast<float>(row * input_.height) / grid_.height + coding_.offset;
  const auto [left, top, right, bottom] = coded;
  const float scale = coding_.scale;
  const Box box{x - scale * left, y - scale * top, x + scale * right, y + scale * bottom};
  return box.clipped_to(input_);
}

std::vector<Detection> Decoder::candidates(const device::Predictions& predictions, int class_index,
                                           float threshold) const {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  std::vector<Detection> found;
  for (int cell = 0; cell < grid_.area(); ++cell) {
    const float coverage = predictions.coverage_at(class_index, cell);
    if (!is_finite(coverage) || coverage <= threshold) continue;
    const device::CodedBox coded = predictions.box_at(class_index, cell);
    if (std::ranges::all_of(coded, is_finite)) {
      found.push_back({class_index, decode(cell, coded), coverage});
    }
  }
  return found;
}

}  // namespace dnv2::detect
