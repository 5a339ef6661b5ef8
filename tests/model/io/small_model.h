#pragma once

#include <string>

#include "model/graph/graph.h"
#include "model/io/model_file.h"

namespace dnv2::model_io {

// Returns a small model with the common kinds of layer, in Keras's order. It must not change, since
// tests/data/formats/model_v1.hdf5 holds it.
inline Model small_model() {
  using namespace graph;
  Graph net("small");
  net.add("input_1", Input{{1, {32, 16}}});
  LayerId x = net.add("conv", Conv{.filters = 2, .window = {3, 2, 1}, .has_bias = false}, {0});
  net[x].trainable = false;
  x = net.add("norm", BatchNorm{.momentum = 0.9F, .epsilon = 1e-5F, .frozen = true}, {x});
  x = net.add("relu", Activate{}, {x});
  const LayerId max = net.add("max", Pool{PoolKind::kMax, {3, 2, 1}}, {x});
  const LayerId mean = net.add("mean", Pool{PoolKind::kAverage, {2, 2, 0}}, {x});
  x = net.add("sum", Add{}, {max, mean});
  x = net.add("unpadded", Conv{.filters = 3, .window = {3, 1, 0}}, {x});
  net.add(std::string(kBoxHead), Conv{.filters = 8}, {x});
  net.add(std::string(kCoverageHead), Conv{.filters = 2, .activation = Activation::kSigmoid}, {x});

  float next = 0;
  for (LayerId id = 0; id < net.size(); ++id) {
    for (Weight& weight : net[id].weights) {
      for (float& value : weight.values) value = next += 0.125F;
    }
  }
  return {net, {{.l2 = 3e-9F}, {"crate", "fût"}, "random_seed: 42\n# fût\n"}};
}

}  // namespace dnv2::model_io
