// The checks that read a dataset's pixels.
#pragma once

#include <functional>
#include <span>

#include "commands/check/check.h"
#include "data/records/split.h"
#include "image/image_files.h"

namespace dnv2::check {

// Calls `decode` on each image in parallel. Throws one InputError that lists all failures.
void decode_all(std::span<const image::ImageFile> images, int threads,
                const std::function<void(const image::ImageFile&)>& decode);

// Writes sample-N.png for the first training samples. Each shows the augmented input, its labels,
// the cells that they cover, and the cells that a loss mask affects.
void draw_samples(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                  Size grid, device::Backend& backend, const Options& options);

}  // namespace dnv2::check
