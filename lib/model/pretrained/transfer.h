// Puts stored weights into a backbone that was built from a spec.
#pragma once

#include <string>
#include <vector>

#include "model/graph/graph.h"
#include "model/io/model_file.h"

namespace dnv2::pretrained {

// The outcome of transfer_weights(): names of the layers that have weights, grouped by result.
struct Transfer {
  // The backbone's layers, grouped by what happened to each.
  std::vector<std::string> loaded;
  std::vector<std::string> identities;  // layers absent from the file, set to the identity
  std::vector<std::string> mismatched;
  std::vector<std::string> absent;
  // The file's layers that have no counterpart in the backbone.
  std::vector<std::string> folded;  // batch norms that the backbone lacks, folded into convolutions
  std::vector<std::string> unused;
};

// Copies stored weights to the layers of the same name, except the heads. Logs each as TAO does.
Transfer transfer_weights(graph::Graph& graph, const model_io::StoredWeights& stored);

// Returns whether the stored weights look like this backbone's with filters removed.
bool looks_pruned(const graph::Graph& graph, const model_io::StoredWeights& stored);

}  // namespace dnv2::pretrained
