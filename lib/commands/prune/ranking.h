// Scores a network's channels, and decides which of them to keep at a threshold.
#pragma once

#include <string>
#include <vector>

#include "commands/prune/groups.h"
#include "commands/prune/slice.h"
#include "model/graph/graph.h"

namespace dnv2::prune {

// A filter's score is the Euclidean norm of its kernel, scaled within its convolution.
enum class Normalizer {
  kMax,  // scales a convolution's scores so that the largest is 1
  kL2,   // scales them so that their Euclidean norm is the number of filters
};

// How the scores from a group's convolutions combine into one score for each channel.
enum class Equalization { kUnion, kIntersection, kArithmeticMean, kGeometricMean };

struct Criteria {
  Normalizer normalizer = Normalizer::kMax;
  Equalization equalization = Equalization::kUnion;
  int granularity = 8;  // a pruned layer's channel count is a multiple of this
  int min_filters = 16;
  std::vector<std::string> excluded_layers;  // layers to leave unpruned, besides the heads
};

class Ranking {
 public:
  // The graph must outlive the ranking.
  Ranking(const graph::Graph& graph, const Criteria& criteria);

  // Returns the channels that score above `threshold`, plus as many of the next best as min_filters
  // and granularity require.
  KeptChannels keep_above(double threshold) const;

  // Returns the thresholds that give every possible pruning: 0 and each channel's score, ascending.
  std::vector<double> thresholds() const;

 private:
  struct ScoredGroup {
    ChannelGroup group;
    std::vector<double> scores;  // each channel's score; empty if the group is not ranked
    std::vector<int> best_first;
  };

  int width_above(const ScoredGroup& scored, double threshold) const;

  const graph::Graph& graph_;
  int granularity_;
  int min_filters_;
  std::vector<ScoredGroup> groups_;
};

}  // namespace dnv2::prune
