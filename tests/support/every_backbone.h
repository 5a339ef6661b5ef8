// The catalog as test cases, so that a new backbone is tested without being listed again.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "model/backbones/catalog.h"

namespace dnv2::backbones {

inline void PrintTo(const Design& design, std::ostream* out) {
  *out << design.arch;
  if (design.num_layers > 0) *out << design.num_layers;
}

}  // namespace dnv2::backbones

namespace dnv2::test {

// Returns a design with batch norms for each backbone, at each of its depths up to `deepest`.
inline std::vector<backbones::Design> every_backbone(int deepest) {
  std::vector<backbones::Design> designs;
  for (const backbones::Backbone& backbone : backbones::catalog()) {
    for (const int depth : backbone.depths.empty() ? std::vector{0} : backbone.depths) {
      if (depth <= deepest)
        designs.push_back(
            {.arch = std::string(backbone.arch), .num_layers = depth, .use_batch_norm = true});
    }
  }
  return designs;
}

}  // namespace dnv2::test
