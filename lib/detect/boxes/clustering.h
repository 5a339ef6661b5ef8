// Clustering: merges the boxes of the many cells that see one object into one detection.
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

// All the settings needed to turn a network's outputs into detections.
struct Postprocessing {
  Decoder decoder;
  std::ptrdiff_t class_count = 0;  // the network's classes, of which only some may be reported
  std::vector<ReportedClass> classes;
};

Postprocessing postprocessing_for(const spec::Experiment& experiment);
Postprocessing postprocessing_for(const spec::Inference& spec, const spec::BoxCoding& coding);

// Decodes and clusters one frame. Detections are grouped by class, in descending confidence. If
// given, `traces` has one entry per class of the network, and is added to. Thread-safe.
std::vector<Detection> find_detections(const Postprocessing& settings,
                                       const device::Predictions& predictions,
                                       std::span<Trace> traces = {});

// Clusters one class's already decoded candidates, following evaluation's convention.
std::vector<Detection> cluster(std::span<const Detection> candidates,
                               const spec::Clustering& settings);

}  // namespace dnv2::detect
