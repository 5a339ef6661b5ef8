// DBSCAN over the boxes of one class.
#pragma once

#include <span>
#include <vector>

#include "detect/boxes/decoder.h"
#include "detect/boxes/trace.h"
#include "spec/clustering.h"

namespace dnv2::detect {

struct DenseCluster {
  Detection merged;          // confidence is the sum of the members' coverages
  std::vector<int> members;  // indices into the candidates, ascending
};

// Returns the clusters that reach the minimum box height, whatever their confidence, in the order
// that they were found. No candidate's box may be inverted.
std::vector<DenseCluster> find_dense_clusters(std::span<const Detection> candidates,
                                              const spec::Clustering& settings, Trace& trace);

}  // namespace dnv2::detect
