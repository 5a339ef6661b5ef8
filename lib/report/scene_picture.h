#pragma once

#include <span>
#include <string>

#include "detect/metrics/matching.h"
#include "evaluation/error_analysis.h"
#include "evaluation/gallery.h"
#include "spec/experiment.h"

namespace dnv2::report {

// Returns inline SVG of the network's input with `boxes` drawn on it. Reads the image from its
// file, and embeds it as a small JPEG.
std::string draw_scene(const spec::Experiment& experiment, const evaluation::Scene& scene,
                       std::span<const detect::MatchedBox> boxes);

// Returns a square picture of a suspect's surroundings, with the detection and any label.
std::string draw_suspect(const evaluation::SuspectLabel& suspect);

}  // namespace dnv2::report
