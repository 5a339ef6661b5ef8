// What a spec decides about a network.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dnv2::backbones {

// Each names the layer that feeds a head, wholly or in part. Empty for the last layer.
struct HeadInputs {
  std::string cov;
  std::string bbox;
};

// Starts new heads with small kernels, and with biases that say what most cells should answer.
struct HeadPrior {
  float coverage_logit = 0;
  float edge_distance = 0;  // in units of the box coding's scale
  double kernel_deviation = 0;
};

struct Design {
  std::string arch = "resnet";
  int num_layers = 18;
  std::vector<int> freeze_blocks;
  bool freeze_bn = false;
  bool use_batch_norm = false;
  bool use_pooling = false;
  bool all_projections = false;
  HeadInputs head_inputs;
  std::optional<HeadPrior> head_prior;  // without it, heads start like any other layer
};

}  // namespace dnv2::backbones
