#pragma once

#include <span>

#include "commands/check/check.h"
#include "data/records/split.h"

namespace dnv2::check {

// Writes sample-N.png for the first samples of training: the network's input, the labels that it is
// given, and the cells that they cover or that a loss mask weakens.
void draw_samples(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                  Size grid, device::Backend& backend, const Options& options);

}  // namespace dnv2::check
