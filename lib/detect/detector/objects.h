// From a network's outputs to the objects that inference reports. Unlike evaluation, and like TAO,
// it reads the grid column by column, and clips boxes only after clustering.
#pragma once

#include <vector>

#include "detect/boxes/decoder.h"
#include "model/graph/graph.h"
#include "spec/inference.h"

namespace dnv2::detect {

// What turns a cell's place and its four numbers into pixels.
struct CellGeometry {
  graph::CellPitch pitch{16, 16};
  spec::BoxCoding coding;
};

// The reported classes in their order, each by descending confidence. Boxes are in pixels of the
// network's input, and may reach beyond it.
std::vector<Detection> find_objects(const spec::Inference& spec, const CellGeometry& geometry,
                                    const device::Predictions& predictions);

// Clips the boxes to the network's input, and scales them to an image of the size `source`.
std::vector<Detection> in_source_pixels(std::vector<Detection> objects, Size input, Size source);

}  // namespace dnv2::detect
