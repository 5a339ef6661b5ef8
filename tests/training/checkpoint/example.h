#pragma once

#include "base/random.h"
#include "training/checkpoint/checkpoint.h"

namespace dnv2::checkpoint {

// Returns a small network with random weights. For a graph of Adam moments, pass false for
// `with_statistics`, since batch-norm statistics have no moments.
inline graph::Graph example_graph(int seed, bool with_statistics) {
  using namespace graph;
  Graph net("example");
  const LayerId conv =
      net.add("conv", Conv{2, {3, 2, 1}}, {net.add("input_1", Input{{1, {8, 4}}})});
  net[conv].trainable = false;
  const LayerId norm = net.add("norm", BatchNorm{0.9F, 0.01F, true}, {conv});
  const LayerId relu = net.add("relu", Activate{}, {net.add("add", Add{}, {norm, conv})});
  const LayerId pool = net.add("pool", Pool{PoolKind::kAverage, {3, 1, 1}}, {relu});
  net.add(std::string(kBoxHead), Conv{4, {}, false}, {pool});
  net.add(std::string(kCoverageHead), Conv{1, {}, true, Activation::kSigmoid}, {pool});

  Random random(seed);
  for (LayerId id = 0; id < net.size(); ++id) {
    for (Weight& weight : net[id].weights) {
      if (weight.is_statistic() && !with_statistics) continue;
      for (float& value : weight.values) value = static_cast<float>(random.uniform());
    }
  }
  return net;
}

// Returns a checkpoint whose fields differ from their defaults. At step 7 it is the one stored in
// tests/data/formats/checkpoint-1.ckpt.
inline Checkpoint example_checkpoint(std::int64_t step) {
  return {
      .setup = {"random_seed: 4\n", {"crate"}, 0xfedcba9876543210, 3, "GPU", true, 15, 99},
      .progress = {.steps = step,
                   .epochs = 2,
                   .epoch = {12, 3, 0.125, {{0.5F, 0.25F}}},
                   .objective_weights = {{0.1F, 0.9F}},
                   .best_map = 0.0,
                   .early_stopping = {0.75, 1, 2, true},
                   .is_final = true},
      .learning = {example_graph(1, true),
                   example_graph(2, false),
                   example_graph(3, false),
                   {.scale_exponent = 14.5, .updates = 5, .skipped_steps = 2, .good_steps = 1}}};
}

}  // namespace dnv2::checkpoint
