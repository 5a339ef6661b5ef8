#include "detect/boxes/clustering.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.h"
#include "detect/boxes/dbscan.h"
#include "detect/boxes/overlap.h"
#include "detect/boxes/overlap_index.h"

namespace dnv2::detect {
namespace {

std::vector<DenseCluster> kept_clusters(std::span<const Detection> candidates,
                                        const spec::Clustering& settings, Trace& trace) {
  std::vector<DenseCluster> clusters = find_dense_clusters(candidates, settings, trace);
  std::erase_if(clusters, [&](const DenseCluster& cluster) {
    const float confidence = cluster.merged.confidence;
    return !trace.cluster_confidence.note(confidence,
                                          confidence >= settings.dbscan_confidence_threshold);
  });
  return clusters;
}

void sort_by_confidence(std::vector<Detection>& detections) {
  std::ranges::stable_sort(detections, std::greater{}, &Detection::confidence);
}

std::vector<Detection> dbscan(std::span<const Detection> candidates,
                              const spec::Clustering& settings, Trace& trace) {
  std::vector<Detection> detections;
  for (const DenseCluster& found : kept_clusters(candidates, settings, trace)) {
    detections.push_back(found.merged);
  }
  sort_by_confidence(detections);
  return detections;
}

std::vector<Detection> clustered_cells(std::span<const Detection> candidates,
                                       const spec::Clustering& settings, Trace& trace) {
  std::vector<Detection> cells;
  for (const DenseCluster& found : kept_clusters(candidates, settings, trace)) {
    for (const int member : found.members) cells.push_back(candidates[member]);
  }
  return cells;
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

std::vector<Detection> traced_clusters(std::span<const Detection> candidates,
                                       const spec::Clustering& settings, Trace& trace) {
  switch (settings.algorithm) {
    case spec::ClusteringAlgorithm::kDbscan:
      return dbscan(candidates, settings, trace);
    case spec::ClusteringAlgorithm::kNms:
      return suppress_non_maxima({candidates.begin(), candidates.end()}, settings, trace);
    case spec::ClusteringAlgorithm::kHybrid:
      return suppress_non_maxima(clustered_cells(candidates, settings, trace), settings, trace);
  }
  throw Error("unknown clustering algorithm");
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

std::vector<Detection> cluster(std::span<const Detection> candidates,
                               const spec::Clustering& settings) {
  Trace unused;
  return traced_clusters(candidates, settings, unused);
}

std::vector<Detection> find_detections(const spec::Experiment& experiment,
                                       const device::Predictions& predictions) {
  std::vector<Trace> unused(experiment.classes.size());
  return find_detections(experiment, predictions, unused);
}

std::vector<Detection> find_detections(const spec::Experiment& experiment,
                                       const device::Predictions& predictions,
                                       std::span<Trace> traces) {
  if (predictions.classes != std::ssize(experiment.classes)) {
    throw InputError("the model predicts {} classes, but the spec has {}", predictions.classes,
                     experiment.classes.size());
  }
  const Decoder decoder(experiment, predictions.grid);
  std::vector<Detection> detections;
  for (int class_index = 0; class_index < predictions.classes; ++class_index) {
    const spec::Clustering& settings = experiment.classes[class_index].clustering;
    const float threshold = settings.coverage_threshold;
    const std::vector<Detection> candidates =
        decoder.candidates(predictions, class_index, threshold);
    trace_cells(predictions, class_index, threshold, std::ssize(candidates), traces[class_index]);
    const std::vector<Detection> found = traced_clusters(candidates, settings, traces[class_index]);
    detections.insert(detections.end(), found.begin(), found.end());
  }
  return detections;
}

}  // namespace dnv2::detect
