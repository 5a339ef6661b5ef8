// Measures how far INT8 ranges change a network's outputs. It needs no labels, and unlike an AP it
// changes smoothly, so a few images are enough to rank ranges.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "commands/export/runner.h"
#include "model/graph/quantize.h"

namespace dnv2::exporter {

class Agreement {
 public:
  // `graph` is the trained network, with or without QAT. It and the backend must outlive this.
  Agreement(const graph::Graph& graph, std::vector<Pixels> images, device::Backend& backend);

  // Returns the agreement of the quantised network with the float one, from 0 to 1. Cells count by
  // their coverage, and agree as far as their coverages and their boxes do.
  double of(const graph::Ranges& ranges) const;

  // Returns the tensors that Q/DQ nodes would round, with the one that alone does most harm first.
  std::vector<std::string> by_sensitivity(const graph::Ranges& ranges) const;

 private:
  const graph::Graph& graph_;
  std::vector<Pixels> images_;
  device::Backend& backend_;
  std::vector<device::Predictions> exact_;
};

}  // namespace dnv2::exporter
