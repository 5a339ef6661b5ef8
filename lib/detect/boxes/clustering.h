// Merges the many cells that see one object into one detection.
#pragma once

#include <span>
#include <vector>

#include "detect/boxes/decoder.h"
#include "detect/boxes/trace.h"
#include "spec/clustering.h"
#include "spec/experiment.h"

namespace dnv2::detect {

// Clusters one class's candidates, as Decoder::candidates() gives them. The result is by
// descending confidence.
std::vector<Detection> cluster(std::span<const Detection> candidates,
                               const spec::Clustering& settings);

// Decodes and clusters a frame, class after class. Thread-safe.
std::vector<Detection> find_detections(const spec::Experiment& experiment,
                                       const device::Predictions& predictions);

// The same, adding to a trace for each class.
std::vector<Detection> find_detections(const spec::Experiment& experiment,
                                       const device::Predictions& predictions,
                                       std::span<Trace> traces);

}  // namespace dnv2::detect
