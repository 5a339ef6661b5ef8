#pragma once

#include <span>
#include <string>

#include "detect/metrics/matching.h"
#include "evaluation/gallery.h"
#include "spec/experiment.h"

namespace dnv2::report {

// Inline SVG of the network's input, with these boxes. The image is read from its file, and
// embedded as a small JPEG.
std::string draw_scene(const spec::Experiment& experiment, const evaluation::Scene& scene,
                       std::span<const detect::JudgedBox> boxes);

}  // namespace dnv2::report
