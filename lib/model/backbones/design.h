// What a spec decides about a network.
#pragma once

#include <string>
#include <vector>

namespace dnv2::backbones {

// Each names the layer that feeds a head, wholly or in part. Empty for the last layer.
struct HeadInputs {
  std::string cov;
  std::string bbox;
};

enum class FreshHeads {
  kLikeOtherLayers,  // so they see an object, of no size, in every other cell
  kExpectBackground,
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
  FreshHeads fresh_heads = FreshHeads::kLikeOtherLayers;
};

}  // namespace dnv2::backbones
