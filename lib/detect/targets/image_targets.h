// One image's targets on the host, for the validation cost and for pictures.
#pragma once

#include <vector>

#include "compute/device/batch_layout.h"
#include "spec/experiment.h"

namespace dnv2::detect {

inline device::GridGeometry geometry_of(const spec::Experiment& experiment) {
  const auto [scale, offset] = experiment.model.box_coding;
  return {experiment.augmentation.preprocessing.output_size, scale, offset};
}

class ImageTargets {
 public:
  // Copies one image's labels.
  explicit ImageTargets(const device::Labels& labels)
      : rasterized_(labels.targets.begin(), labels.targets.end()),
        objects_(labels.objects.begin(), labels.objects.end()),
        masks_(labels.masks.begin(), labels.masks.end()) {}

  // Returns the targets that training would compare these predictions with.
  std::vector<device::CellTarget> given(const spec::Experiment& experiment,
                                        const device::Predictions& predictions) const;

 private:
  std::vector<device::CellTarget> rasterized_;
  std::vector<LabelledBox> objects_;
  std::vector<device::MaskedCells> masks_;
};

}  // namespace dnv2::detect
