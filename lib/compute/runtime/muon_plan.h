// Chooses the kernels that Muon steps, and lays them out as matrices, with equal shapes together.
#pragma once

#include <cstddef>
#include <vector>

#include "compute/runtime/network.h"

namespace dnv2::runtime {

struct MuonPlan {
  std::vector<device::WeightGroup> groups;  // all the network's groups, with `muon_group` set
  // The runs of matrices, with one list for each length of the shorter side.
  std::vector<std::vector<device::MatrixRun>> runs;
  std::size_t values = 0;  // the matrices' total size
};

// Muon takes the trainable dense convolutions, except the first and the heads: it suits maps from
// features to features. A kernel's matrix has a row for each filter.
MuonPlan plan_muon(const Network& network, std::vector<device::WeightGroup> groups);

}  // namespace dnv2::runtime
