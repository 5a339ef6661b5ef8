// Chooses the network, and how long it trains. docs/datasets.md#what-init-chooses gives the rules.
#pragma once

#include <string>

#include "base/geometry.h"
#include "model/backbones/design.h"
#include "spec/experiment.h"

namespace dnv2::init {

// The most arithmetic that a run of the modern recipe may take, in floating-point operations.
inline constexpr double kComputeBudget = 1e17;

// What the user asks of the network.
struct Wishes {
  spec::Recipe recipe = spec::Recipe::kModern;
  bool from_scratch = false;
};

struct TrainingPlan {
  backbones::Design design;
  std::string pretrained;  // an hf:// address, or empty to train from scratch
  int batch_size = 0;
  int epochs = 0;
  double flops = 0;  // the arithmetic of the whole run
};

TrainingPlan plan_training(const Wishes& wishes, int frames, Size input, int classes);

}  // namespace dnv2::init
