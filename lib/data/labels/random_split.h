// Draws a validation set for a dataset that has none.
#pragma once

#include <cstdint>

#include "data/labels/annotations.h"

namespace dnv2::data {

// Moves about `percent` of the training fold's frames to the validation fold, in whole scenes and
// stratified by class. Every class keeps a training frame. The choice depends on the seed and the
// images' names, not on their order. If whole scenes give no usable validation set, as with a
// single clip, it takes the last frames by name of the large scenes, and logs a warning.
void hold_out_at_random(Annotations& annotations, float percent, std::uint32_t seed);

}  // namespace dnv2::data
