// All that the future of a training run depends on.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compute/runtime/learner_state.h"
#include "spec/experiment.h"

namespace dnv2::checkpoint {

// What the run was started with, so that a resume can tell what has changed.
struct Setup {
  std::string spec_text;
  std::vector<std::string> class_names;
  std::uint64_t data_digest = 0;  // of the training frames
  int ranks = 1;
  std::string device;  // "CPU" or "GPU"
  bool use_amp = false;
  double initial_scale_exponent = 0;
  std::uint64_t validation_digest = 0;
  // These two are 0 where they are not known.
  std::uint64_t files_digest = 0;  // of the sizes of the images' files, and the masked regions
  std::uint64_t pretrained_digest = 0;
  bool scores_exactly = false;
  // The keys of all frames that the run has trained on, but for those that it also validated on.
  std::set<std::uint64_t> trained_frames;

  bool operator==(const Setup&) const = default;
};

// Of the epoch under way, over all ranks.
struct EpochTotals {
  std::int64_t samples = 0;  // consumed; with all consumed, only the epoch's end is left to do
  std::int64_t applied_steps = 0;
  // Sums over the applied steps. The costs are by class, and unweighted.
  double loss = 0;
  std::vector<PerObjective> costs;

  bool operator==(const EpochTotals&) const = default;
};

struct EarlyStopping {
  std::optional<double> best_cost;
  int best_epoch = 0;
  std::optional<int> annealing_since;  // the epoch after which it began
  bool stopped = false;

  bool operator==(const EarlyStopping&) const = default;
};

struct Progress {
  std::int64_t steps = 0;  // skipped ones included
  int epochs = 0;          // that are complete, validation included
  EpochTotals epoch;
  std::vector<PerObjective> objective_weights;
  std::optional<double> best_map;
  EarlyStopping early_stopping;
  bool is_final = false;  // these weights were written as the end of a run

  bool operator==(const Progress&) const = default;
};

struct Checkpoint {
  Setup setup;
  Progress progress;
  runtime::LearnerState learning;
};

}  // namespace dnv2::checkpoint
