#include "detect/targets/image_targets.h"

#include <algorithm>
#include <cstddef>

#include "compute/kernels/assign.h"

namespace dnv2::detect {
namespace {

struct PlainLoop {
  void operator()(kernels::Grid grid, const auto& kernel) const {
    for (int row = 0; row < grid.rows; ++row) {
      for (int column = 0; column < grid.columns; ++column) kernel(row, column);
    }
  }
};

// Converts [channel][cell] to the device's [cell][channel].
std::vector<float> interleaved(const std::vector<float>& planes, std::size_t cells) {
  const std::size_t channels = planes.size() / cells;
  std::vector<float> values(planes.size());
  for (std::size_t i = 0; i < planes.size(); ++i)
    values[i % cells * channels + i / cells] = planes[i];
  return values;
}

}  // namespace

std::vector<device::CellTarget> ImageTargets::given(const spec::Experiment& experiment,
                                                    const device::Predictions& predictions) const {
  const LossSettings& loss = experiment.training.loss;
  if (loss.kind != LossKind::kAligned) return rasterized_;

  const auto [columns, rows] = predictions.grid;
  std::vector<float> logits = interleaved(predictions.coverage, predictions.grid.area());
  std::ranges::transform(logits, logits.begin(), kernels::logit_of);
  std::vector<float> boxes = interleaved(predictions.boxes, predictions.grid.area());
  std::vector<device::CellTarget> targets(logits.size());
  const device::Assign op{
      .settings = loss.assignment,
      .geometry = geometry_of(experiment),
      .classes = predictions.classes,
      .logits = {logits.data(), {1, rows, columns, predictions.classes}},
      .boxes = {boxes.data(), {1, rows, columns, 4 * predictions.classes}},
      .room = {static_cast<int>(objects_.size()), static_cast<int>(masks_.size())},
      .objects = objects_.data(),
      .masks = masks_.data(),
      .targets = targets.data()};
  std::vector<std::byte> scratch(kernels::scratch_bytes<PlainLoop>(op));
  kernels::run(PlainLoop{}, op, scratch.data());
  return targets;
}

}  // namespace dnv2::detect
