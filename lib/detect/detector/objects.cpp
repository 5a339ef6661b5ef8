#include "detect/detector/objects.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <span>

#include "detect/boxes/clustering.h"
#include "detect/boxes/dbscan.h"

namespace dnv2::detect {
namespace {

// An inverted box is left with no area, and a wild one with an area that a float can hold.
Box decode_cell(int row, int column, const device::CodedBox& coded, const CellGeometry& geometry) {
  constexpr float kFarthest = 1e6F;
  const auto reach = [&](int edge) {
    return std::clamp(geometry.coding.scale * coded[edge], -kFarthest, kFarthest);
  };
  const float x = static_cast<float>(column) * geometry.pitch.x + geometry.coding.offset;
  const float y = static_cast<float>(row) * geometry.pitch.y + geometry.coding.offset;
  const float left = x - reach(0);
  const float top = y - reach(1);
  return {left, top, std::max(x + reach(2), left), std::max(y + reach(3), top)};
}

std::vector<Detection> candidates_by_column(const device::Predictions& predictions, int class_index,
                                            float threshold, const CellGeometry& geometry) {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  std::vector<Detection> found;
  for (int column = 0; column < predictions.grid.width; ++column) {
    for (int row = 0; row < predictions.grid.height; ++row) {
      const int cell = row * predictions.grid.width + column;
      const float coverage = predictions.coverage_at(class_index, cell);
      if (!is_finite(coverage) || coverage <= threshold) continue;
      const device::CodedBox coded = predictions.box_at(class_index, cell);
      if (std::ranges::all_of(coded, is_finite)) {
        found.push_back({class_index, decode_cell(row, column, coded, geometry), coverage});
      }
    }
  }
  return found;
}

// Where the mean lies between the least and the greatest coverage. If those two are equal, TAO
// divides 0 by 0 and loses the cluster. Here only a lone cell is lost, and cells that agree, as
// saturated ones do, give their coverage.
float scaled_mean_coverage(const DenseCluster& cluster, std::span<const Detection> candidates) {
  const auto coverage_of = [&](int member) { return candidates[member].confidence; };
  const auto [least, greatest] =
      std::ranges::minmax(cluster.members | std::views::transform(coverage_of));
  if (least == greatest) return cluster.members.size() == 1 ? 0 : least;
  double excess = 0;
  for (const int member : cluster.members) excess += coverage_of(member) - least;
  return static_cast<float>(excess / cluster.members.size() / (greatest - least));
}

std::vector<DenseCluster> confident_clusters(std::span<const Detection> candidates,
                                             const spec::InferenceClass& target) {
  auto clusters = find_dense_clusters(candidates, target.clustering);
  if (target.confidence_model == spec::ConfidenceModel::kMean) {
    for (DenseCluster& cluster : clusters) {
      cluster.merged.confidence = scaled_mean_coverage(cluster, candidates);
    }
  }
  std::erase_if(clusters, [&](const DenseCluster& cluster) {
    return cluster.merged.confidence <= target.clustering.dbscan_confidence_threshold;
  });
  return clusters;
}

std::vector<Detection> cluster_class(std::span<const Detection> candidates,
                                     const spec::InferenceClass& target) {
  spec::Clustering nms = target.clustering;
  nms.algorithm = spec::ClusteringAlgorithm::kNms;
  if (target.clustering.algorithm == nms.algorithm) return cluster(candidates, nms);

  std::vector<Detection> merged;
  std::vector<Detection> members;
  for (const DenseCluster& cluster : confident_clusters(candidates, target)) {
    merged.push_back(cluster.merged);
    for (const int member : cluster.members) members.push_back(candidates[member]);
  }
  if (target.clustering.algorithm == spec::ClusteringAlgorithm::kHybrid) {
    return cluster(members, nms);
  }
  std::ranges::stable_sort(merged, std::greater{}, &Detection::confidence);
  return merged;
}

}  // namespace

std::vector<Detection> find_objects(const spec::Inference& spec, const CellGeometry& geometry,
                                    const device::Predictions& predictions) {
  std::vector<Detection> objects;
  for (const int class_index : spec.reported_classes) {
    const spec::InferenceClass& target = spec.classes[class_index];
    const std::vector<Detection> found =
        cluster_class(candidates_by_column(predictions, class_index,
                                           target.clustering.coverage_threshold, geometry),
                      target);
    objects.insert(objects.end(), found.begin(), found.end());
  }
  return objects;
}

std::vector<Detection> in_source_pixels(std::vector<Detection> objects, Size input, Size source) {
  const auto across = [&](double x) { return static_cast<float>(x * source.width / input.width); };
  const auto down = [&](double y) { return static_cast<float>(y * source.height / input.height); };
  for (Detection& object : objects) {
    const Box box = object.box.clipped_to(input);
    object.box = {across(box.x1), down(box.y1), across(box.x2), down(box.y2)};
  }
  return objects;
}

}  // namespace dnv2::detect
