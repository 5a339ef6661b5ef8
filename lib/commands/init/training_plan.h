// Chooses the network, and how long it trains. docs/datasets.md#what-init-chooses gives the rules.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/geometry.h"
#include "model/backbones/design.h"
#include "model/io/model_file.h"
#include "spec/experiment.h"

namespace dnv2::init {

// The most arithmetic that a run of the modern recipe may take, in floating-point operations.
inline constexpr double kComputeBudget = 1e17;

// A detector to fine-tune.
struct Start {
  model_io::Model model;
  std::filesystem::path file;               // from the folder of the specs
  std::optional<spec::Experiment> trained;  // absent for one of TAO's
};

// What the user asks of the network.
struct Wishes {
  spec::Recipe recipe = spec::Recipe::kModern;
  bool from_scratch = false;
  const Start* start = nullptr;
};

struct TrainingPlan {
  backbones::Design design;
  std::string pretrained;  // an hf:// address or a detector's file; empty to train from scratch
  int batch_size = 0;
  int epochs = 0;
  double flops = 0;  // the arithmetic of the whole run
  spec::BoxCoding box_coding;
  bool fine_tunes = false;  // whether `pretrained` is a detector
  // Whether that detector knows some of the classes, and should go on doing so.
  bool keeps_knowledge = false;
};

// `crops` is how many inputs a frame would fill, if it is trained on in crops.
TrainingPlan plan_training(const Wishes& wishes, int frames, Size input, int classes,
                           int crops = 1);

}  // namespace dnv2::init
