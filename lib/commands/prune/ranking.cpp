#include "commands/prune/ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

namespace dnv2::prune {
namespace {

std::vector<double> filter_scores(const graph::Layer& convolution, Normalizer normalizer) {
  const std::vector<float>& kernel = convolution.find(graph::WeightRole::kKernel)->values;
  const std::size_t filters = convolution.shape.channels;
  std::vector<double> squares(filters);
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    squares[i % filters] += double{kernel[i]} * kernel[i];
  }

  const double unit =
      normalizer == Normalizer::kMax
          ? std::sqrt(std::ranges::max(squares))
          : std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0)) / filters;
  std::vector<double> scores;
  scores.reserve(filters);
  for (const double square : squares) scores.push_back(unit > 0 ? std::sqrt(square) / unit : 0);
  return scores;
}

double equalized(std::span<const double> scores, Equalization equalization) {
  if (equalization == Equalization::kUnion) return std::ranges::max(scores);
  if (equalization == Equalization::kIntersection) return std::ranges::min(scores);
  const double fraction = 1.0 / scores.size();
  if (equalization == Equalization::kArithmeticMean) {
    return fraction * std::accumulate(scores.begin(), scores.end(), 0.0);
  }
  double product = 1;
  for (const double score : scores) product *= std::pow(score, fraction);
  return product;
}

std::vector<double> channel_scores(const graph::Graph& graph, const ChannelGroup& group,
                                   const Criteria& criteria) {
  std::vector<std::vector<double>> by_channel(group.width);
  for (const graph::LayerId id : group.convolutions) {
    const std::vector<double> scores = filter_scores(graph[id], criteria.normalizer);
    for (int channel = 0; channel < group.width; ++channel) {
      by_channel[channel].push_back(scores[channel]);
    }
  }
  std::vector<double> scores;
  scores.reserve(by_channel.size());
  for (const auto& conv_scores : by_channel)
    scores.push_back(equalized(conv_scores, criteria.equalization));
  return scores;
}

bool stays_whole(const graph::Graph& graph, const ChannelGroup& group, const Criteria& criteria) {
  const auto is_excluded = [&](graph::LayerId id) {
    return graph[id].is_head() || std::ranges::count(criteria.excluded_layers, graph[id].name) > 0;
  };
  return group.is_fixed || std::ranges::any_of(group.convolutions, is_excluded);
}

// Returns the channels that a concatenation keeps, given those that its inputs keep.
std::vector<int> joined(const graph::Graph& graph, std::span<const graph::LayerId> parts,
                        const KeptChannels& kept) {
  std::vector<int> channels;
  int first = 0;
  for (const graph::LayerId part : parts) {
    for (const int channel : kept[part]) channels.push_back(first + channel);
    first += graph[part].shape.channels;
  }
  return channels;
}

}  // namespace

Ranking::Ranking(const graph::Graph& graph, const Criteria& criteria)
    : graph_(graph),
      granularity_(criteria.granularity),
      min_filters_(std::max(criteria.min_filters, 1)) {
  for (ChannelGroup& group : find_groups(graph)) {
    std::vector<int> best_first(group.width);
    std::iota(best_first.begin(), best_first.end(), 0);
    std::vector<double> scores;
    if (group.parts.empty() && !stays_whole(graph, group, criteria)) {
      scores = channel_scores(graph, group, criteria);
      std::ranges::stable_sort(best_first, std::greater{}, [&](int c) { return scores[c]; });
    }
    groups_.push_back({std::move(group), std::move(scores), std::move(best_first)});
  }
}

int Ranking::width_above(const ScoredGroup& scored, double threshold) const {
  if (scored.scores.empty()) return scored.group.width;
  const auto above = static_cast<int>(
      std::ranges::count_if(scored.scores, [&](double score) { return score > threshold; }));
  return std::min(round_up(std::max(above, min_filters_), granularity_), scored.group.width);
}

KeptChannels Ranking::keep_above(double threshold) const {
  KeptChannels kept(graph_.size());
  for (const ScoredGroup& scored : groups_) {
    std::vector<int> channels = joined(graph_, scored.group.parts, kept);
    if (scored.group.parts.empty()) {
      channels.assign(scored.best_first.begin(),
                      scored.best_first.begin() + width_above(scored, threshold));
      std::ranges::sort(channels);
    }
    for (const graph::LayerId id : scored.group.layers) kept[id] = channels;
  }
  return kept;
}

std::vector<double> Ranking::thresholds() const {
  std::vector<double> all = {0};
  for (const ScoredGroup& scored : groups_) {
    all.insert(all.end(), scored.scores.begin(), scored.scores.end());
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace dnv2::prune
