// Merges the many cells that see one object into one detection.
#pragma once

#include <span>
#include <vector>

#include "detect/boxes/decoder.h"
#include "detect/boxes/trace.h"
#include "spec/inference.h"

namespace dnv2::detect {

struct ReportedClass {
  int index = 0;
  spec::Clustering clustering;
  spec::ConfidenceModel confidence_model = spec::ConfidenceModel::kAggregate;
};

// All the settings that take a network's outputs to detections.
struct Postprocessing {
  Decoder decoder;
  std::vector<ReportedClass> classes;
};

Postprocessing postprocessing_for(const spec::Experiment& experiment);
Postprocessing postprocessing_for(const spec::Inference& spec, const spec::BoxCoding& coding);

// Decodes and clusters a frame. The result is class after class, each by descending confidence.
// `traces`, if given, has an entry to add to for each of the network's classes. Thread-safe.
std::vector<Detection> find_detections(const Postprocessing& settings,
                                       const device::Predictions& predictions,
                                       std::span<Trace> traces = {});

// Only the clustering, of one class's candidates, as evaluation does it.
std::vector<Detection> cluster(std::span<const Detection> candidates,
                               const spec::Clustering& settings);

}  // namespace dnv2::detect
