// Puts stored weights into a backbone that was built from a spec.
#pragma once

#include <string>
#include <vector>

#include "model/graph/graph.h"
#include "model/io/model_file.h"

namespace dnv2::pretrained {

// The names of layers that have weights, by what became of them.
struct Transfer {
  // Of the backbone:
  std::vector<std::string> loaded;
  std::vector<std::string> identities;  // not in the file, and set to pass their input on
  std::vector<std::string> mismatched;
  std::vector<std::string> absent;
  // Of the file:
  std::vector<std::string> folded;  // norms that the backbone lacks, now part of a convolution
  std::vector<std::string> unused;
};

// Layers are matched by name, and the heads are left alone. Logs TAO's line for each match.
Transfer transfer_weights(graph::Graph& graph, const model_io::StoredWeights& stored);

// Whether the file is this backbone with filters removed.
bool looks_pruned(const graph::Graph& graph, const model_io::StoredWeights& stored);

}  // namespace dnv2::pretrained
