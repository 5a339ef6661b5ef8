// The settings of a spec that determine a network's architecture and initialisation.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dnv2::backbones {

// The name, or part of the name, of the layer that feeds each head. Empty means the last layer.
struct HeadInputs {
  std::string cov;
  std::string bbox;
};

// How to initialise new heads: small kernels, and biases near the right output for most cells.
struct HeadPrior {
  float coverage_logit = 0;
  float edge_distance = 0;  // the box head's bias, in units of BoxCoding::scale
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
  bool feature_pyramid = false;  // whether the heads read a feature pyramid, not the backbone
  HeadInputs head_inputs;
  std::optional<HeadPrior> head_prior;  // if absent, heads are initialised like other layers
};

}  // namespace dnv2::backbones
