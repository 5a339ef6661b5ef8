// Scores a network's channels, and decides which of them a threshold leaves.
#pragma once

#include <string>
#include <vector>

#include "commands/prune/groups.h"
#include "commands/prune/slice.h"
#include "model/graph/graph.h"

namespace dnv2::prune {

// A filter's score is the Euclidean norm of its kernel, scaled within its convolution.
enum class Normalizer {
  kMax,  // so that the best is 1
  kL2,   // so that the scores' own norm is the number of filters
};

// Makes one score for a channel from those that the convolutions of its group give it.
enum class Equalization { kUnion, kIntersection, kArithmeticMean, kGeometricMean };

struct Criteria {
  Normalizer normalizer = Normalizer::kMax;
  Equalization equalization = Equalization::kUnion;
  int granularity = 8;  // a pruned width is a multiple of this
  int min_filters = 16;
  std::vector<std::string> excluded_layers;  // these and the heads keep their groups whole
};

class Ranking {
 public:
  // The graph must outlive the ranking.
  Ranking(const graph::Graph& graph, const Criteria& criteria);

  // The channels that score above `threshold`, and as many of the next best as the criteria need.
  KeptChannels keep_above(double threshold) const;

  // 0 and every score, ascending: no other threshold leaves anything that these do not.
  std::vector<double> thresholds() const;

 private:
  struct ScoredGroup {
    ChannelGroup group;
    std::vector<double> scores;  // by channel; empty if the group has no say
    std::vector<int> best_first;
  };

  int width_above(const ScoredGroup& scored, double threshold) const;

  const graph::Graph& graph_;
  int granularity_;
  int min_filters_;
  std::vector<ScoredGroup> groups_;
};

}  // namespace dnv2::prune
