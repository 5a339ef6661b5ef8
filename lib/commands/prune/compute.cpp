#include "commands/prune/compute.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "model/graph/compute.h"

namespace dnv2::prune {
namespace {

double fraction_of_compute(const graph::Graph& graph, const KeptChannels& kept) {
  std::int64_t left = 0;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    left += multiply_adds(graph, id, [&](graph::LayerId layer) { return std::ssize(kept[layer]); });
  }
  return static_cast<double>(left) / multiply_adds(graph);
}

}  // namespace

double threshold_for_compute(const graph::Graph& graph, const Ranking& ranking, double fraction) {
  const auto fraction_at = [&](double threshold) {
    return fraction_of_compute(graph, ranking.keep_above(threshold));
  };
  const std::vector<double> thresholds = ranking.thresholds();
  const auto least = std::ranges::partition_point(
      thresholds, [&](double threshold) { return fraction_at(threshold) > fraction; });
  if (least != thresholds.end()) return *least;

  constexpr double kDigits = 1e4;
  throw InputError(
      "--target_flops {} is out of reach: the least is {}. Raise it, lower --min_num_filters or "
      "--pruning_granularity, or exclude fewer layers",
      fraction, std::ceil(fraction_at(thresholds.back()) * kDigits) / kDigits);
}

}  // namespace dnv2::prune
