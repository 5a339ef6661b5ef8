#pragma once

#include <span>

#include "commands/check/check.h"
#include "data/records/split.h"

namespace dnv2::check {

// Writes sample-N.png for the first training samples. Each shows the augmented input, its labels,
// the cells that they cover, and the cells that a loss mask affects.
void draw_samples(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                  Size grid, device::Backend& backend, const Options& options);

}  // namespace dnv2::check
