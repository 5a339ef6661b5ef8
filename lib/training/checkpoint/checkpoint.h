// The complete state needed to resume a training run.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/best_threshold.h"
#include "compute/runtime/learner_state.h"
#include "spec/experiment.h"

namespace dnv2::checkpoint {

// The inputs and settings of a run, stored so that a resumed run can tell what has changed.
struct Setup {
  std::string spec_text;
  std::vector<std::string> class_names;
  std::uint64_t data_digest = 0;  // digest of the training frames' names, sizes and labels
  int ranks = 1;
  std::string device;  // the kind of device trained on: "CPU" or "GPU"
  bool use_amp = false;
  double initial_scale_exponent = 0;
  std::uint64_t validation_digest = 0;
  // files_digest and pretrained_digest are 0 if unknown.
  std::uint64_t files_digest = 0;  // digest of image file sizes, orientations and masked regions
  std::uint64_t pretrained_digest = 0;
  bool scores_exactly = false;
  // A key for each frame that the run has trained on but not also validated on; see keys_of().
  std::set<std::uint64_t> trained_frames;

  bool operator==(const Setup&) const = default;
};

// Running totals for the current epoch, over all ranks.
struct EpochTotals {
  std::int64_t samples = 0;  // samples consumed; a full count means only end-of-epoch work remains
  std::int64_t applied_steps = 0;
  // Sums over the steps that were not skipped. `costs` is indexed by class, and unweighted.
  double loss = 0;
  std::vector<PerObjective> costs;

  bool operator==(const EpochTotals&) const = default;
};

struct EarlyStopping {
  std::optional<double> best_cost;
  int best_epoch = 0;
  std::optional<int> annealing_since;  // the epoch after which annealing began
  bool stopped = false;

  bool operator==(const EarlyStopping&) const = default;
};

struct Progress {
  std::int64_t steps = 0;  // steps taken, including skipped ones
  int epochs = 0;          // epochs completed, including their validation
  EpochTotals epoch;
  std::vector<PerObjective> objective_weights;
  std::optional<double> best_map;
  EarlyStopping early_stopping;
  bool is_final = false;  // whether these weights were saved as a run's final model
  // Each class's best thresholds, if the latest complete epoch was validated.
  std::vector<BestThreshold> thresholds;

  bool operator==(const Progress&) const = default;
};

struct Checkpoint {
  Setup setup;
  Progress progress;
  runtime::LearnerState learning;
};

}  // namespace dnv2::checkpoint
