#include "detect/boxes/clustering.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "base/error.h"
#include "detect/boxes/dbscan.h"
#include "detect/boxes/overlap.h"
#include "detect/boxes/overlap_index.h"

namespace dnv2::detect {
namespace {

// Returns the cluster's mean coverage, rescaled so that its minimum is 0 and its maximum is 1. If
// all coverages are equal, TAO divides 0 by 0 and loses the cluster. Here only a single cell is
// lost; several equal cells, such as saturated ones, score their common coverage.
float scaled_mean_coverage(const DenseCluster& cluster, std::span<const Detection> candidates) {
  const auto coverage_of = [&](int member) { return candidates[member].confidence; };
  const auto [least, greatest] =
      std::ranges::minmax(cluster.members | std::views::transform(coverage_of));
  if (least == greatest) return cluster.members.size() == 1 ? 0 : least;
  double excess = 0;
  for (const int member : cluster.members) excess += coverage_of(member) - least;
  return static_cast<float>(excess / cluster.members.size() / (greatest - least));
}

void sort_by_confidence(std::vector<Detection>& detections) {
  std::ranges::stable_sort(detections, std::greater{}, &Detection::confidence);
}

std::vector<Detection> suppress_non_maxima(std::vector<Detection> cells,
                                           const spec::Clustering& settings, Trace& trace) {
  std::erase_if(cells, [&](const Detection& cell) {
    return !trace.nms_confidence.note(cell.confidence,
                                      cell.confidence > settings.nms_confidence_threshold);
  });
  sort_by_confidence(cells);

  const OverlapIndex index(cells);
  std::vector<bool> is_suppressed(cells.size());
  std::vector<Detection> kept;
  for (int best = 0; best < std::ssize(cells); ++best) {
    if (is_suppressed[best]) continue;
    kept.push_back(cells[best]);
    const Box& box = cells[best].box;
    for (const int other : index.near(box, settings.nms_iou_threshold)) {
      if (other > best && !is_suppressed[other]) {
        is_suppressed[other] = pixel_iou(box, cells[other].box) > settings.nms_iou_threshold;
      }
    }
  }
  return kept;
}

std::vector<Detection> cluster_class(std::span<const Detection> candidates,
                                     const ReportedClass& target, const Convention& convention,
                                     Trace& trace) {
  using enum spec::ClusteringAlgorithm;
  const spec::Clustering& settings = target.clustering;
  if (settings.algorithm == kNms) {
    return suppress_non_maxima({candidates.begin(), candidates.end()}, settings, trace);
  }
  std::vector<Detection> merged;
  std::vector<Detection> members;
  for (DenseCluster& cluster : find_dense_clusters(candidates, settings, trace)) {
    float& confidence = cluster.merged.confidence;
    if (target.confidence_model == spec::ConfidenceModel::kMean) {
      confidence = scaled_mean_coverage(cluster, candidates);
    }
    const float least = settings.dbscan_confidence_threshold;
    const bool passes =
        convention.keeps_cluster_at_threshold ? confidence >= least : confidence > least;
    if (!trace.cluster_confidence.note(confidence, passes)) continue;
    merged.push_back(cluster.merged);
    for (const int member : cluster.members) members.push_back(candidates[member]);
  }
  if (settings.algorithm == kHybrid)
    return suppress_non_maxima(std::move(members), settings, trace);
  sort_by_confidence(merged);
  return merged;
}

void trace_cells(const device::Predictions& predictions, int class_index, float threshold,
                 std::int64_t candidates, Trace& trace) {
  Gate cells;
  for (int cell = 0; cell < predictions.grid.area(); ++cell) {
    const float coverage = predictions.coverage_at(class_index, cell);
    cells.note(coverage, coverage > threshold || std::isnan(coverage));
  }
  trace.non_finite_cells += cells.passed - candidates;
  trace.coverage.merge({cells.seen, candidates, cells.best});
}

}  // namespace

Postprocessing postprocessing_for(const spec::Experiment& experiment) {
  Postprocessing settings{decoder_for(experiment), std::ssize(experiment.classes)};
  for (int index = 0; index < std::ssize(experiment.classes); ++index) {
    settings.classes.push_back({index, experiment.classes[index].clustering});
  }
  return settings;
}

Postprocessing postprocessing_for(const spec::Inference& spec, const spec::BoxCoding& coding) {
  Postprocessing settings{{spec.input_size, coding, kInference}, std::ssize(spec.classes)};
  for (const int index : spec.reported_classes) {
    const spec::InferenceClass& target = spec.classes[index];
    settings.classes.push_back({index, target.clustering, target.confidence_model});
  }
  return settings;
}

std::vector<Detection> find_detections(const Postprocessing& settings,
                                       const device::Predictions& predictions,
                                       std::span<Trace> traces) {
  if (predictions.classes != settings.class_count) {
    throw InputError("the model predicts {} classes, but the spec has {}", predictions.classes,
                     settings.class_count);
  }
  std::vector<Detection> detections;
  for (const ReportedClass& target : settings.classes) {
    Trace unused;
    Trace& trace = traces.empty() ? unused : traces[target.index];
    const float threshold = target.clustering.coverage_threshold;
    const auto candidates = settings.decoder.candidates(predictions, target.index, threshold);
    trace_cells(predictions, target.index, threshold, std::ssize(candidates), trace);
    const auto found = cluster_class(candidates, target, settings.decoder.convention, trace);
    detections.insert(detections.end(), found.begin(), found.end());
  }
  return detections;
}

std::vector<Detection> cluster(std::span<const Detection> candidates,
                               const spec::Clustering& settings) {
  Trace unused;
  return cluster_class(candidates, {.clustering = settings}, kEvaluation, unused);
}

}  // namespace dnv2::detect
